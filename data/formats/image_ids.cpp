#include <algorithm>
#include <set>

#include <fovea/core/base/text.h>
#include <fovea/data/formats/image_ids.h>

namespace fovea {

std::optional<int64_t> id_in_name(const Path& image) {
  const std::string stem = image.stem();
  return stem.find_first_not_of("0123456789") == std::string::npos ? parse_integer(stem) : std::nullopt;
}

bool are_named_by_id(const std::vector<Path>& images) {
  std::set<std::optional<int64_t>> seen{std::nullopt};
  return std::ranges::all_of(images, [&](const Path& image) { return seen.insert(id_in_name(image)).second; });
}

}  // namespace fovea
