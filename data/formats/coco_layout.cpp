#include <set>

#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/coco.h>
#include <fovea/data/formats/coco_file.h>
#include <fovea/data/layouts/finders.h>

namespace fovea::discovery {
namespace {

using ImagesByName = std::multimap<std::string, std::string>;

std::string plain_name(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return lowercase(Path(path).filename().string());
}

/// The folder of `image` less those folders that `written`, a file's name for it, has too.
std::string start_of(const std::string& image, std::string written) {
  std::ranges::replace(written, '\\', '/');
  std::string folder = folder_of(image);
  for (Path rest = Path(written).parent_path(); folder != "." && rest.filename() == Path(folder).filename();
       rest = rest.parent_path())
    folder = folder_of(folder);
  return folder;
}

/// Names such as frame_0.jpg repeat between folders, so a split's name and shared words count before the matches.
std::optional<std::string> images_folder(const std::string& name, const CocoFile& file, const ImagesByName& images) {
  std::map<std::string, size_t> matches;
  size_t tried = 0;
  for (size_t index = 0; index < file.images.size(); index += 1 + file.images.size() / 200, ++tried) {
    const std::string& written = file.images[index].file_name;
    for (auto [image, end] = images.equal_range(plain_name(written)); image != end; ++image)
      ++matches[start_of(image->second, written)];
  }
  if (matches.empty()) return std::nullopt;
  const auto fit = [&](const auto& entry) {
    return std::tuple(2 * entry.second > tried, split_named_in(entry.first) == split_named_in(name),
                      closeness(entry.first, name), entry.second);
  };
  const auto best = std::ranges::max_element(matches, {}, fit);
  for (const auto& other : matches) {
    if (other.first != best->first && fit(other) == fit(*best))
      log::warn("{}: fits the images of {} as well as those of {}, which are taken", name, other.first, best->first);
  }
  return best->first;
}

/// Those that are likeliest to be wanted come first.
std::vector<std::string> coco_names(const FileListing& listing) {
  std::vector<std::string> names;
  std::ranges::copy_if(listing.other_files, std::back_inserter(names), [&](const std::string& name) {
    if (!lowercase(name).ends_with(".json")) return false;
    const std::string text = read_file(listing.root / name);
    return std::ranges::all_of(std::array{"\"file_name\"", "\"categories\"", "\"bbox\""},
                               [&](const char* key) { return text.find(key) != std::string::npos; });
  });
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    return std::tuple(!split_named_in(name), split_named_in(name), name.find("instances") == std::string::npos);
  });
  return names;
}

std::vector<FoundSource> find_coco_files(const FileListing& listing) {
  const std::vector<std::string> names = coco_names(listing);
  if (names.empty()) return {};
  ImagesByName images;
  for (const std::string& image : listing.images) images.emplace(plain_name(image), image);

  std::vector<FoundSource> sources;
  std::map<std::string, std::set<std::string>> taken;
  for (const std::string& name : names) {
    const CocoFile file = read_coco_file(listing.root / name);
    const auto folder = images_folder(name, file, images);
    if (!folder) {
      log::warn("left out {}, since its images were not found", name);
      continue;
    }
    std::set<std::string>& labelled = taken[*folder];
    const auto is_labelled = [&](const CocoImage& image) { return labelled.contains(image.file_name); };
    if (2 * std::ranges::count_if(file.images, is_labelled) > std::ssize(file.images)) {
      log::warn("left out {}, since another file labels the same images", name);
      continue;
    }
    for (const CocoImage& image : file.images) labelled.insert(image.file_name);
    sources.push_back({.split = split_named_in(*folder + "/" + name), .images = *folder, .labels = name});
  }
  return sources;
}

}  // namespace

}  // namespace fovea::discovery

fovea::FoundLayout fovea::CocoFormat::find_layout(const FileListing& listing, const std::string&) const {
  return {discovery::find_coco_files(listing)};
}
