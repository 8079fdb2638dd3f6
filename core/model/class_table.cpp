#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/core/model/class_table.h>

namespace fovea {

ClassTable::ClassTable(std::vector<std::string> names, std::vector<int64_t> ids)
    : names_(std::move(names)), ids_(std::move(ids)) {
  if (!ids_.empty() && ids_.size() != names_.size())
    throw InputError(fmt::format("there are {} classes, but {} class ids", names_.size(), ids_.size()));
  while (ids_.size() < names_.size()) ids_.push_back(std::ssize(ids_) + 1);
  for (const std::string& added : names_) {
    if (trim(added).empty() || printable(added) != added || added.find('\n') != std::string::npos) {
      throw InputError(fmt::format("'{}' cannot be the name of a class", printable(added)),
                       "a name is one line of UTF-8 text; rename it");
    }
    const auto [entry, is_new] = by_lowercase_.emplace(lowercase(added), static_cast<int64_t>(by_lowercase_.size()));
    if (!is_new) {
      throw InputError(fmt::format("the classes '{}' and '{}' are the same class", name(entry->second), added),
                       "names match whatever their letter case; list each once");
    }
  }
}

int64_t ClassTable::index_of(const std::string& name, std::string_view key) const {
  if (const auto index = find(name)) return *index;
  throw InputError(fmt::format("{} names '{}', which is no class", key, name), suggest(name, names_, "the classes"));
}

std::optional<int64_t> ClassTable::find(std::string_view name) const {
  const auto found = by_lowercase_.find(lowercase(name));
  return found == by_lowercase_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace fovea
