#include <map>
#include <set>

#include <fmt/format.h>

#include <fovea/core/base/log.h>
#include <fovea/data/formats/folder.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/layouts/finders.h>
#include <fovea/data/unicode.h>

namespace fovea {
namespace {

using ImagesByClass = std::map<std::string, std::vector<Path>>;

void collect_class_folders(const Source& source, const DatasetOptions& options, ImagesByClass& by_class,
                           std::set<std::string>& folders, Problems& problems) {
  if (source.labels) {
    throw InputError(source.key + ".labels is set, but the format 'folder' takes its labels from the folders' names",
                     "remove the key, or set dataset.format");
  }
  const std::vector<std::string> images = images_of(source, options, problems);
  std::vector<std::string> loose;
  for (const std::string& image : images) {
    const size_t slash = image.find('/');
    if (slash == std::string::npos) {
      loose.push_back(image);
    } else {
      folders.insert(image.substr(0, slash));
      by_class[options.mapped_class(image.substr(0, slash))].push_back(source.images / image);
    }
  }
  if (loose.size() == images.size()) {
    throw InputError(
        fmt::format("{}.images is {}, whose images are in no class folder", source.key, source.images.string()),
        "put each class's images in a folder named after it, and name the folder above those");
  }
  if (!loose.empty()) {
    log::warn("{}: left out {} in no class folder ({})", source.images.string(), counted(loose.size(), "image"),
              first_few(loose, 3));
  }
}

ClassTable classes_among(const ImagesByClass& by_class, const Source& first) {
  std::set<std::string> seen;
  std::vector<std::string> names;
  for (const auto& entry : by_class) {
    if (seen.insert(folded(entry.first)).second) names.push_back(entry.first);
  }
  const auto has = [&](const char* name) { return seen.contains(name); };
  const bool are_splits = (has("train") || has("training")) &&
                          (has("val") || has("valid") || has("validation") || has("test") || has("testing"));
  if (names.size() < 2 || are_splits) {
    throw InputError(fmt::format("{}.images is {}, whose class folders would be: {}", first.key, first.images.string(),
                                 first_few(names)),
                     are_splits ? "those look like splits: name the training folder itself, or list dataset.classes"
                                : "a classifier needs two classes or more; name the folder that holds their folders");
  }
  return ClassTable(names);
}

}  // namespace

Records FolderFormat::read(const std::vector<Source>& sources, const DatasetOptions& options,
                           const std::optional<ClassTable>& classes, Problems& problems) const {
  ImagesByClass by_class;
  std::set<std::string> folders;
  for (const Source& source : sources) collect_class_folders(source, options, by_class, folders, problems);
  if (sources.at(0).is_training()) options.warn_of_unused_mappings({folders.begin(), folders.end()});

  Records records{.classes = classes ? *classes : classes_among(by_class, sources.at(0))};
  std::vector<std::string> unlisted;
  for (auto& [name, images] : by_class) {
    const auto label = find_in_any_form(records.classes, name);
    if (!label) {
      unlisted.push_back(fmt::format("{} ({})", name, counted(images.size(), "image")));
      continue;
    }
    for (Path& image : images) records.items.push_back({std::move(image), *label});
  }
  if (records.items.empty()) {
    throw InputError(
        fmt::format("{}: none of its folders is a class: {}", sources[0].key, first_few(unlisted)),
        fmt::format("the classes are {}; dataset.class_map renames folders", first_few(records.classes.names())));
  }
  if (!unlisted.empty())
    log::warn("{}: left out folders that are no class: {}", sources[0].key, first_few(unlisted, 10));
  return records;
}

FoundLayout FolderFormat::find_layout(const FileListing& listing, const std::string&) const {
  return {discovery::find_class_folders(listing)};
}

}  // namespace fovea
