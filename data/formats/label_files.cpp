#include <set>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/label_files.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/walk.h>

namespace fovea {

std::vector<LabelledImage> pair_label_files(const Source& source, const DatasetOptions& dataset,
                                            const ObjectOptions& options, const std::string& extension) {
  if (!source.labels)
    throw InputError(source.key + ".labels is not set", fmt::format("give the folder of the {} files", extension));
  std::map<std::string, int> images_named;
  const std::vector<std::string> images = images_of(source, dataset, &images_named);
  const Listing listing = walk(*source.labels, source.key + ".labels", dataset.follow_file_links);
  std::map<std::string, std::string> by_path;
  std::map<std::string, std::vector<std::string>> by_name;
  for (const std::string& file : listing.other_files) {
    if (lowercase(Path(file).extension().string()) != extension) continue;
    by_path[without_extension(file)] = file;
    by_name[Path(file).stem()].push_back(file);
  }

  // At the same place below its folder, or else anywhere, as long as the name is unique on both sides.
  const auto file_for = [&](const std::string& image) -> std::optional<std::string> {
    for (const std::string& wanted : {image, without_extension(image)}) {
      if (const auto found = by_path.find(wanted); found != by_path.end()) return found->second;
    }
    const auto found = by_name.find(Path(image).stem());
    return found != by_name.end() && found->second.size() == 1 && images_named.at(found->first) == 1
               ? std::optional(found->second[0])
               : std::nullopt;
  };
  std::vector<LabelledImage> pairs;
  std::vector<std::string> missing;
  std::map<std::string, std::string> used;
  for (const std::string& image : images) {
    const auto file = file_for(image);
    pairs.push_back({source.images / image, file ? *source.labels / *file : Path()});
    if (!file) {
      missing.push_back(image);
    } else if (!used.emplace(*file, image).second) {
      throw InputError(fmt::format("{} fits both {} and {}", pairs.back().labels.string(), used[*file], image),
                       "keep one of the images");
    }
  }

  const std::string lack = fmt::format("{}: has no {} file for {} of {}: {}", source.labels->string(), extension,
                                       counted(missing.size(), "image"), source.images.string(), first_few(missing, 3));
  if (!missing.empty() && !listing.file_links.empty())
    throw InputError(lack, "it has links to files, which dataset.follow_file_links: true admits");
  if (used.empty()) throw InputError(lack, "check that folder, and dataset.format");
  if (!missing.empty() && !options.allow_missing_labels)
    throw InputError(lack, "if they show no object, give them empty files, or set dataset.allow_missing_labels: true");
  if (!missing.empty()) log::warn("{}; they count as background", lack);
  if (used.size() < by_path.size() && !source.list) {
    log::info("{}: skipped {}", source.labels->string(),
              counted(by_path.size() - used.size(), "label file without an image", "label files without an image"));
  }
  return pairs;
}

}  // namespace fovea
