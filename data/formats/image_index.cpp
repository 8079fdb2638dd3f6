#include <charconv>
#include <climits>
#include <set>

#include <fovea/core/base/text.h>
#include <fovea/data/formats/image_index.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/unicode.h>
#include <fovea/data/walk.h>

namespace fovea {

namespace {

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t index = 0; index < text.size(); ++index) {
    const std::string_view digits = text.substr(index + 1, 2);
    unsigned code = 0;
    const bool escaped =
        text[index] == '%' &&
        std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr - digits.data() == 2;
    plain += escaped ? static_cast<char>(code) : text[index];
    index += escaped ? 2 : 0;
  }
  return plain;
}

}  // namespace

ImageIndex::ImageIndex(const std::vector<std::string>& images) {
  for (const std::string& image : images) {
    const std::string name = Path(image).filename();
    for (const std::string& spelling : std::set{image, without_extension(image), name, without_extension(name)})
      by_spelling_[folded(spelling)].push_back(image);
  }
}

std::vector<std::string> ImageIndex::find_path(std::string path) const {
  if (path.size() > PATH_MAX) return {};
  // Label Studio names a local file by its address.
  if (const size_t query = path.find("/?d="); query != std::string::npos)
    path = percent_decoded(path.substr(query + 4));
  std::ranges::replace(path, '\\', '/');
  if (path.size() > 2 && path.starts_with('"') && path.ends_with('"')) path = path.substr(1, path.size() - 2);
  for (bool dropped = false; true; dropped = true) {
    const auto found = by_spelling_.find(folded(path));
    if (found != by_spelling_.end()) {
      if (std::ranges::count(found->second, path) > 0) return {path};
      // Without its folder, "cat/1.jpg" must not turn into "dog/1.jpg".
      std::vector<std::string> fitting = found->second;
      std::erase_if(fitting,
                    [&](const std::string& image) { return dropped && !folded(image).starts_with(folded(path)); });
      const auto differs_in_case = [&](const std::string& image) {
        return !image.starts_with(path) && !Path(image).filename().string().starts_with(path);
      };
      if (!std::ranges::all_of(fitting, differs_in_case)) std::erase_if(fitting, differs_in_case);
      return fitting;
    }
    const size_t slash = path.find('/');
    if (slash == std::string::npos) return {};
    path.erase(0, slash + 1);
  }
}

// Further columns, such as a label or a mask's path, are tried away one by one: a name may itself have spaces.
std::vector<std::string> ImageIndex::find_line(std::string line) const {
  line.resize(std::min<size_t>(line.size(), PATH_MAX));
  while (true) {
    if (auto found = find_path(line); !found.empty()) return found;
    const size_t gap = line.find_last_of(" \t,;");
    if (gap == std::string::npos) return {};
    // "1 (2).jpg" is one name, and must not be taken for "1".
    const bool ends_as_image = has_image_extension(line);
    line.resize(gap);
    if (ends_as_image && !has_image_extension(std::string(trim(line)))) return {};
  }
}

}  // namespace fovea
