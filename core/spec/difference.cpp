#include <algorithm>

#include <fovea/core/base/json.h>
#include <fovea/core/spec/difference.h>

namespace fovea {

std::vector<Difference> differences(const Tree& before, const Tree& after, const std::string& path) {
  std::vector<Difference> found;
  if (before.is_map() && after.is_map()) {
    for (const std::string& key : before.keys()) {
      const Tree* other = after.find(key);
      if (other != nullptr) {
        std::ranges::move(differences(before.at(key), *other, child_key(path, key)), std::back_inserter(found));
      }
    }
  } else if (to_json(before) != to_json(after)) {
    found.push_back({path, to_json(before), to_json(after)});
  }
  return found;
}

}  // namespace fovea
