#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>

namespace fovea {

/// The subclasses of `Base`, by name.
template <class Base>
class Registry {
 public:
  /// `noun` is what errors call an entry.
  explicit Registry(std::string noun) : noun_(std::move(noun)) {}

  template <class Derived>
  void add(const std::string& name) {
    if (std::ranges::count(names_, name) > 0) throw InputError("there already is a " + noun_ + " '" + name + "'");
    names_.push_back(name);
    factories_.emplace_back([] { return std::make_shared<Derived>(); });
  }

  const std::vector<std::string>& names() const { return names_; }

  std::shared_ptr<Base> make(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) {
      throw InputError("there is no " + noun_ + " '" + name + "'", suggest(name, names_, "the " + noun_ + "s"));
    }
    return factories_[found - names_.begin()]();
  }

 private:
  std::string noun_;
  std::vector<std::string> names_;
  std::vector<std::function<std::shared_ptr<Base>()>> factories_;
};

}  // namespace fovea
