#include <fovea/core/base/log.h>
#include <fovea/core/base/parallel.h>
#include <fovea/data/formats/image_index.h>
#include <fovea/data/formats/labelme_images.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/image/header.h>
#include <fovea/data/walk.h>

namespace fovea {
namespace {

/// The stem comes first, since renaming both files leaves `imagePath` as it was, and it may now name another image.
std::optional<std::string> image_for(const std::string& json, const LabelmeFile& file, const ImageIndex& index,
                                     const Path& path) {
  const std::string stem = without_extension(json);
  std::string written = file.image_path;
  std::ranges::replace(written, '\\', '/');
  std::vector<std::string> fitting = index.find_path(stem);
  if (fitting.size() > 1) fitting = index.find_path(stem + Path(written).extension().string());
  if (fitting.empty() && file.image_data.empty() && !written.empty())
    fitting = index.find_path((Path(json).parent_path() / written).lexically_normal());
  if (fitting.size() > 1)
    throw InputError(fmt::format("{}: fits several images: {}", path.string(), first_few(fitting, 3)), "keep one");
  return fitting.empty() ? std::nullopt : std::optional(fitting[0]);
}

std::optional<LabelmeImage> read_labelme_image(const Source& source, const std::string& json, const ImageIndex& index) {
  const Path path = source.labels.value_or(source.images) / json;
  std::optional<LabelmeFile> file = read_labelme_file(path);
  if (!file) return std::nullopt;
  const std::optional<std::string> name = image_for(json, *file, index, path);
  if (!name && file->image_data.empty())
    throw InputError(fmt::format("{}: {} lacks its image '{}', and none is embedded", path.string(),
                                 source.images.string(), file->image_path),
                     fmt::format("check {}.images", source.key));

  LabelledImage image{.image = source.images / name.value_or(without_extension(json)), .labels = path};
  if (!name) image.read_image = [path] { return read_labelme_file(path).value_or(LabelmeFile()).embedded_image(path); };
  const cv::Size size = upright_size(name ? InputFile(image.image) : InputFile(path, file->embedded_image(path)));
  if (file->size && file->size != size && !file->shapes.empty())
    throw InputError(
        fmt::format("{} is {} x {}, but {} says {} x {}", image.image.string(), size.width, size.height, path.string(),
                    file->size->width, file->size->height),
        "shapes are never rescaled on a guess; they must be for the image as viewers show it, after any EXIF rotation");
  image.declared_size = size;
  file->image_data = std::string();
  return LabelmeImage{std::move(image), std::move(*file)};
}

}  // namespace

std::vector<LabelmeImage> read_labelme_images(const Source& source, const DatasetOptions& options,
                                              bool keeps_unlabelled, Problems& problems) {
  const Path folder = source.labels.value_or(source.images);
  FileListing pictures = walk(source.images, source.key + ".images", options.follow_file_links);
  std::vector<std::string> jsons =
      (source.labels ? walk(folder, source.key + ".labels", options.follow_file_links) : pictures).other_files;
  std::erase_if(jsons, [](const std::string& name) { return !lowercase(name).ends_with(".json"); });
  pictures.leave_out_labels(folder);
  if (!pictures.images.empty() || !pictures.file_links.empty()) pictures.require_images(source.key + ".images");

  const ImageIndex index(pictures.images);
  std::vector<std::optional<LabelmeImage>> read(jsons.size());
  std::atomic<size_t> foreign = 0;
  const auto read_one = [&](size_t at) {
    const bool is_sound = problems.attempt(kinds::unreadable_labels, folder / jsons[at],
                                           [&] { read[at] = read_labelme_image(source, jsons[at], index); });
    foreign += is_sound && !read[at] ? 1 : 0;
  };
  for_each_on_threads(jsons.size(), read_one, "reading labels");
  if (foreign == jsons.size())
    throw InputError(folder.string() + ": has no labelme files", "check that folder, and dataset.format");
  if (foreign > 0)
    log::warn("{}: skipped {}", folder.string(),
              counted(foreign, "JSON file that is not labelme's", "JSON files that are not labelme's"));

  std::map<std::string, LabelmeImage> by_name;
  for (std::optional<LabelmeImage>& one : read) {
    if (!one) continue;
    const auto [kept, is_new] = by_name.try_emplace(one->image.image.lexically_relative(source.images), *one);
    if (!is_new)
      problems.add(kinds::unreadable_labels, one->image.image,
                   InputError(fmt::format("{} and {} both label {}", kept->second.image.labels.string(),
                                          one->image.labels.string(), kept->first),
                              "keep one"));
    one.reset();
  }
  std::vector<std::string> unlabelled;
  std::ranges::copy_if(pictures.images, std::back_inserter(unlabelled), [&](const std::string& name) {
    return !by_name.contains(name) && !problems.is_spoilt(folder / (without_extension(name) + ".json"));
  });
  if (!unlabelled.empty() && !source.list)
    log::warn("{}: has no labelme file for {}: {}; {}", folder.string(), counted(unlabelled.size(), "image"),
              first_few(unlabelled, 3),
              keeps_unlabelled ? "they count as background"
                               : "they are left out, unless dataset.allow_missing_labels makes them background");
  for (const std::string& name : keeps_unlabelled ? unlabelled : std::vector<std::string>()) {
    const Path path = source.images / name;
    problems.attempt(kinds::unreadable_image, path,
                     [&] { by_name[name] = {{.image = path, .declared_size = upright_size(path)}}; });
  }

  std::vector<std::string> names;
  for (const auto& entry : by_name) names.push_back(entry.first);
  std::vector<LabelmeImage> images;
  for (const std::string& name : source.list ? listed_images(*source.list, {source.images, names}, problems) : names)
    images.push_back(std::move(by_name.at(name)));
  return images;
}

}  // namespace fovea
