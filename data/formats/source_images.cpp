#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/image_index.h>
#include <fovea/data/formats/source_images.h>

namespace fovea {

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
    const std::vector<std::string> found = index.find_line(line);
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

std::string without_extension(const std::string& name) { return Path(name).replace_extension(); }

std::vector<std::string> images_of(const Source& source, const DatasetOptions& options,
                                   std::map<std::string, int>* stems) {
  Listing listing = walk(source.images, source.key + ".images", options.follow_file_links);
  listing.require_images(source.key + ".images");
  if (stems != nullptr) {
    for (const std::string& image : listing.images) ++(*stems)[Path(image).stem()];
  }
  return source.list ? listed_images(*source.list, listing) : std::move(listing.images);
}

}  // namespace fovea
