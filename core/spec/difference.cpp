#include <algorithm>

#include <fovea/core/base/json.h>
#include <fovea/core/spec/difference.h>

namespace fovea {

std::vector<Difference> differences(const Tree& before, const Tree& after, const std::string& path) {
  std::vector<Difference> found;
  if (before.is_map() && after.is_map()) {
    std::vector<std::string> keys = before.keys();
    std::ranges::copy_if(after.keys(), std::back_inserter(keys),
                         [&](const std::string& key) { return before.find(key) == nullptr; });
    for (const std::string& key : keys) {
      const auto value_in = [&](const Tree& map) { return map.find(key) != nullptr ? map.at(key) : Tree(); };
      std::ranges::move(differences(value_in(before), value_in(after), child_key(path, key)),
                        std::back_inserter(found));
    }
  } else if (to_json(before) != to_json(after)) {
    found.push_back({.key = path, .before = to_json(before), .after = to_json(after)});
  }
  return found;
}

}  // namespace fovea
