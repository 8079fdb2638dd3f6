#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/walk.h>

namespace fovea {
namespace {

class ImageIndex {
 public:
  explicit ImageIndex(const std::vector<std::string>& images) {
    for (const std::string& image : images) {
      const std::string name = Path(image).filename();
      for (const std::string& spelling : std::set{image, without_extension(image), name, without_extension(name)}) {
        by_spelling_[spelling].push_back(image);
      }
    }
  }

  /// Further columns, such as a label or a mask's path, are tried away one by one: a name may itself have spaces.
  std::vector<std::string> find(std::string line) const {
    std::ranges::replace(line, '\\', '/');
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

 private:
  /// A list's paths often start above the images' folder, or on another machine, so leading folders are dropped too.
  std::vector<std::string> find_path(const std::string& written) const {
    std::string path = written.size() > 2 && written.starts_with('"') && written.ends_with('"')
                           ? written.substr(1, written.size() - 2)
                           : written;
    for (std::string dropped; true;) {
      const auto found = by_spelling_.find(path);
      if (found != by_spelling_.end()) {
        // Without its folder, "cat/1.jpg" must not turn into "dog/1.jpg".
        std::vector<std::string> fitting = found->second;
        std::erase_if(fitting, [&](const std::string& image) { return !dropped.empty() && !image.starts_with(path); });
        return fitting;
      }
      const size_t slash = path.find('/');
      if (slash == std::string::npos) return {};
      dropped += path.substr(0, slash + 1);
      path.erase(0, slash + 1);
    }
  }

  std::unordered_map<std::string, std::vector<std::string>> by_spelling_;
};

std::vector<std::string> listed_images(const Path& list, const Listing& listing) {
  const std::string text = read_file(list);
  if (text.find('\0') != std::string::npos) {
    throw InputError(list.string() + ": is not UTF-8 text", "if it is UTF-16, as PowerShell writes, save it as UTF-8");
  }
  const ImageIndex index(listing.images);
  std::set<std::string> chosen;
  std::vector<std::string> repeated;
  std::vector<std::string> missing;
  int number = 0;
  for (const std::string& line : lines_of(text)) {
    ++number;
    if (line.empty()) continue;
    const std::vector<std::string> found = index.find(line);
    if (found.size() > 1) {
      throw InputError(
          fmt::format("{}:{}: '{}' fits several images: {}", list.string(), number, line, first_few(found, 3)),
          "write its folder and its extension too");
    }
    if (found.empty()) {
      if (!line.starts_with('#')) missing.push_back(fmt::format("line {} ('{}')", number, line));
    } else if (!chosen.insert(found[0]).second) {
      repeated.push_back(line);
    }
  }
  if (!missing.empty()) {
    throw InputError(
        fmt::format("{}: {} has no image for {}", list.string(), listing.root.string(), first_few(missing, 3)),
        "each line is an image's name or path, with or without its extension");
  }
  if (chosen.empty()) throw InputError(list.string() + ": lists no image");
  if (!repeated.empty()) log::warn("{}: repeats {}; each is used once", list.string(), first_few(repeated, 3));
  return {chosen.begin(), chosen.end()};
}

}  // namespace

std::string without_extension(const std::string& name) { return Path(name).replace_extension(); }

std::vector<std::string> images_of(const Source& source, const DatasetOptions& options) {
  Listing listing = walk(source.images, source.key + ".images", options.follow_file_links);
  listing.require_images(source.key + ".images");
  return source.list ? listed_images(*source.list, listing) : std::move(listing.images);
}

}  // namespace fovea
