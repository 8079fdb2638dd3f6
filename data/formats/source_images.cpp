#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/data/formats/image_index.h>
#include <fovea/data/formats/source_images.h>

namespace fovea {

std::vector<std::string> listed_images(const Path& list, const FileListing& listing, Problems& problems) {
  const std::string text = read_text_file(list, limits::list_bytes, "a list of images");
  const ImageIndex index(listing.images);
  std::set<std::string> chosen;
  std::vector<std::string> repeated;
  std::vector<std::pair<std::string, InputError>> missing;
  int number = 0;
  for (const std::string& line : lines_of(text)) {
    ++number;
    if (line.empty()) continue;
    const std::vector<std::string> found = index.find_line(line);
    const auto reject = [&](const std::string& problem, const char* hint) {
      missing.emplace_back(line, InputError(fmt::format("{}:{}: {}", list.string(), number, problem), hint));
    };
    if (found.size() > 1) {
      reject(fmt::format("'{}' fits several images: {}", line, first_few(found, 3)),
             "write its folder and its extension too");
    } else if (found.empty()) {
      if (!line.starts_with('#'))
        reject(fmt::format("{} has no image for '{}'", listing.root.string(), line),
               "each line is an image's name or path, with or without its extension");
    } else if (!chosen.insert(found[0]).second) {
      repeated.push_back(line);
    }
  }
  if (chosen.empty() && !missing.empty()) {
    const InputError& first = missing[0].second;
    throw InputError(
        fmt::format("{}{}", first.what(), missing.size() > 1 ? ", and no other line fits an image either" : ""),
        first.hint());
  }
  for (const auto& [line, error] : missing) problems.add("list entries without an image", listing.root / line, error);
  if (chosen.empty()) throw InputError(list.string() + ": lists no image");
  if (!repeated.empty()) log::warn("{}: repeats {}; each is used once", list.string(), first_few(repeated, 3));
  return {chosen.begin(), chosen.end()};
}

std::string without_extension(const std::string& name) { return Path(name).replace_extension(); }

std::vector<std::string> images_of(const Source& source, const DatasetOptions& options, Problems& problems,
                                   std::map<std::string, int>* stems) {
  FileListing listing = walk(source.images, source.key + ".images", options.follow_file_links);
  listing.leave_out_labels(source.labels);
  listing.leave_out_labels(source.list);
  listing.require_images(source.key + ".images");
  if (stems != nullptr) {
    for (const std::string& image : listing.images) ++(*stems)[Path(image).stem()];
  }
  return source.list ? listed_images(*source.list, listing, problems) : std::move(listing.images);
}

}  // namespace fovea
