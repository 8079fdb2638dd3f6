#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>

namespace fovea {

/// The subclasses of `Base`, by name.
template <class Base>
class Registry {
 public:
  /// `noun` is what errors call an entry.
  explicit Registry(std::string noun) : noun_(std::move(noun)) {}

  /// A program's own entry. It takes the place of a built-in one of that name, so that a program keeps working when a
  /// later Fovea adds the name. Throws InputError where the program has added the name before.
  template <class Derived>
  void add(const std::string& name) {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) return append<Derived>(name, /*is_built_in=*/false);
    Entry& entry = entries_[found - names_.begin()];
    if (!entry.is_built_in) throw InputError("there already is a " + noun_ + " '" + name + "'");
    log::info("this program's own {} '{}' takes the place of Fovea's", noun_, name);
    entry = {create<Derived>, false};
  }

  /// For Fovea's own tables.
  template <class Derived>
  void add_built_in(const std::string& name) {
    append<Derived>(name, /*is_built_in=*/true);
  }

  const std::vector<std::string>& names() const { return names_; }

  std::shared_ptr<Base> make(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) {
      throw InputError("there is no " + noun_ + " '" + name + "'", suggest(name, names_, "the " + noun_ + "s"));
    }
    return entries_[found - names_.begin()].create();
  }

 private:
  struct Entry {
    std::shared_ptr<Base> (*create)();
    bool is_built_in;
  };

  template <class Derived>
  static std::shared_ptr<Base> create() {
    return std::make_shared<Derived>();
  }

  template <class Derived>
  void append(const std::string& name, bool is_built_in) {
    names_.push_back(name);
    entries_.push_back({create<Derived>, is_built_in});
  }

  std::string noun_;
  std::vector<std::string> names_;
  std::vector<Entry> entries_;
};

}  // namespace fovea
