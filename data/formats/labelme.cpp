#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/parallel.h>
#include <fovea/core/model/batch.h>
#include <fovea/data/formats/class_records.h>
#include <fovea/data/formats/labelme.h>
#include <fovea/data/formats/labelme_images.h>
#include <fovea/data/formats/source_images.h>
#include <fovea/data/layouts/path_names.h>
#include <fovea/data/unicode.h>
#include <fovea/data/walk.h>

namespace fovea {
namespace {

/// Shapes of one label and one group are one object. A rectangle is a mask only where masks are learnt.
std::vector<LabelledObject> objects_of_shapes(const LabelmeImage& labelled, bool rectangles_are_masks,
                                              LabelledImages& names) {
  const cv::Size size = labelled.image.declared_size.value();
  std::vector<LabelledObject> objects;
  std::map<std::pair<std::string, std::string>, size_t> groups;
  for (int64_t number = 0; const LabelmeShape& shape : labelled.file.shapes) {
    ++number;
    if (shape.label == labelme_background) continue;
    const size_t index = shape.group.empty()
                             ? objects.size()
                             : groups.try_emplace({shape.label, shape.group}, objects.size()).first->second;
    if (index == objects.size()) objects.push_back({.name = names.name_index(shape.label), .place = number});
    LabelledObject& object = objects[index];

    const bool is_rectangle = shape.kind == LabelmeShape::Kind::rectangle;
    Box box = shape.bounds();
    if (!is_rectangle || rectangles_are_masks) {
      const RunMask pixels = shape.pixels(size);
      if (!is_rectangle && pixels.area() > 0) box = pixels.bounds();
      if (shape.kind == LabelmeShape::Kind::polygon && shape.points.size() < 3) box = {};
      object.shape =
          std::make_shared<const Shape>(Shape{.runs = object.shape ? united(object.shape->runs, pixels) : pixels});
    }
    object.box = object.box.is_empty() ? box : box.is_empty() ? object.box : object.box.joined_with(box);
    object.difficult |= shape.flags.contains("difficult");
    object.crowd |= shape.flags.contains("iscrowd") || shape.flags.contains("crowd");
    if (shape.flags.contains("occluded")) object.occlusion = 1;
    if (shape.flags.contains("truncated")) object.truncation = 1;
  }
  return objects;
}

void warn_of_points(const std::vector<LabelmeImage>& labelled, const Source& source, const DatasetOptions& options) {
  std::set<std::string> labels;
  for (const LabelmeImage& image : labelled) {
    for (const LabelmeShape& shape : image.file.shapes) {
      if (shape.kind == LabelmeShape::Kind::points) labels.insert(shape.label);
    }
  }
  std::erase_if(labels, [&](const std::string& label) {
    return !options.classes.empty() &&
           std::ranges::count(options.classes, folded(options.mapped_class(label)), folded) == 0;
  });
  if (!labels.empty())
    log::warn(
        "{}: the points of {} are read as objects 11 pixels wide; if they are keypoints, leave them out of "
        "dataset.classes",
        source.key, first_few({labels.begin(), labels.end()}));
}

Records records_of_flags(const std::vector<LabelmeImage>& labelled, const Source& first, const DatasetOptions& options,
                         const std::optional<ClassTable>& classes) {
  std::vector<NamedImage> images;
  std::set<std::string> declared;
  for (const auto& [image, file] : labelled) {
    NamedImage named{.image = image.image,
                     .place = image.labels.empty() ? image.image : image.labels,
                     .read_image = image.read_image};
    for (const auto& [name, is_on] : file.flags) {
      if (name != labelme_ignore) declared.insert(name);
      if (is_on) named.names.push_back(name);
    }
    if (std::ranges::count(named.names, labelme_ignore) == 0) images.push_back(std::move(named));
  }
  if (images.size() < labelled.size())
    log::info("{}: left out {} with the flag {}", first.key, counted(labelled.size() - images.size(), "image"),
              labelme_ignore);
  return class_records(std::move(images), {declared.begin(), declared.end()}, first, options, classes);
}

/// Gives the shapes' labels their classes. What no shape covers is the background, which is a class too.
class RegionLabels {
 public:
  RegionLabels(const std::vector<LabelmeImage>& labelled, const DatasetOptions& options, const ObjectOptions& objects,
               const std::optional<ClassTable>& classes) {
    std::map<std::string, size_t> counts;
    for (const LabelmeImage& image : labelled) {
      for (const LabelmeShape& shape : image.file.shapes) ++counts[shape.label];
    }
    const auto is_void = [&](const std::string& name) {
      return folded(name) == "ignore" || std::ranges::count(objects.ignore_classes, folded(name), folded) > 0;
    };
    const std::string unlabelled = options.mapped_class(labelme_background);
    std::vector<std::string> names;
    const auto add = [&](const std::string& name) {
      if (!is_void(name) && std::ranges::count(names, folded(name), folded) == 0) names.push_back(name);
    };
    add(unlabelled);
    for (const auto& entry : counts) add(options.mapped_class(entry.first));
    table = classes ? *classes : ClassTable(names);
    if (table.size() < 2 || table.size() > INT16_MAX)
      throw InputError(
          fmt::format("the labelme files give {} with the background", counted(table.size(), "class", "classes")),
          "draw shapes on the images");

    const std::optional<int64_t> named = table.find(unlabelled) ? table.find(unlabelled) : table.find("background");
    if (!named && !is_void(unlabelled))
      throw InputError(fmt::format("the classes lack '{}', for the pixels outside all shapes", unlabelled),
                       "list it in dataset.classes, or map it to a class or to 'ignore' in dataset.class_map");
    background = is_void(unlabelled) ? ignored_pixel : static_cast<int16_t>(*named);
    std::vector<std::string> strays;
    for (const auto& [label, count] : counts) {
      const std::string name = options.mapped_class(label);
      const std::optional<int64_t> index = find_in_any_form(table, name);
      of_label[label] = is_void(name) ? ignored_pixel : static_cast<int16_t>(index.value_or(background));
      if (!index && !is_void(name) && label != labelme_background)
        strays.push_back(fmt::format("{} ({})", label, count));
    }
    if (!strays.empty())
      log::warn("these names are no class, so their shapes are background: {}", first_few(strays, 20));
  }

  ClassTable table;
  int16_t background = 0;
  std::map<std::string, int16_t> of_label;
};

/// Later shapes cover earlier ones.
Records records_of_regions(std::vector<LabelmeImage> labelled, const RegionLabels& labels) {
  Records records{.classes = labels.table};
  for (auto& [image, file] : labelled) {
    std::vector<std::pair<LabelmeShape, int16_t>> regions;
    for (LabelmeShape& shape : file.shapes) regions.emplace_back(shape, labels.of_label.at(shape.label));
    const auto paint = [regions, size = image.declared_size.value(), background = labels.background] {
      cv::Mat mask(size, CV_16S, cv::Scalar(background));
      for (const auto& [shape, label] : regions) {
        MaskPatch patch = shape.pixels(size).to_patch();
        if (!patch.pixels.empty())
          mask({patch.left, patch.top, patch.width, patch.height})
              .setTo(label, cv::Mat(patch.height, patch.width, CV_8U, patch.pixels.data()));
      }
      return mask;
    };
    records.items.push_back({.image = image.image, .read_mask = paint, .read_image = image.read_image});
  }
  return records;
}

/// What some of a folder's JSON files hold.
struct LabelmeSample {
  bool is_labelme = false;
  bool has_shapes = false;
  bool has_flags = false;
  std::string images_folder;  ///< that one of them names
};

LabelmeSample sample_of(const Path& root, const std::vector<std::string>& jsons) {
  constexpr size_t most = 20;
  LabelmeSample sample;
  for (size_t index = 0; index < jsons.size(); index += 1 + jsons.size() / most) {
    const Path path = root / jsons[index];
    if (InputFile(path).size() > limits::label_file_bytes) continue;
    try {
      std::optional<LabelmeFile> file = read_labelme_file(path);
      if (!file) continue;
      sample.is_labelme = true;
      sample.has_shapes |= !file->shapes.empty();
      sample.has_flags |= std::ranges::any_of(file->flags, &std::pair<std::string, bool>::second);
      std::ranges::replace(file->image_path, '\\', '/');
      sample.images_folder =
          discovery::folder_of((Path(jsons[index]).parent_path() / file->image_path).lexically_normal());
    } catch (const InputError&) {
      // Reading it says what is wrong.
      if (InputFile(path).head(4096).find("\"shapes\"") != std::string::npos)
        sample.is_labelme = sample.has_shapes = true;
    }
  }
  return sample;
}

/// Each image's folded stem, with its folder.
using StemPlaces = std::set<std::pair<std::string, std::string>>;

/// Their own folder or the one that they name, or else the one with most of their stems, and the closest among equals.
/// Without one, the images are embedded.
std::string images_folder_for(const std::string& folder, const std::string& named,
                              const std::vector<std::string>& jsons, const StemPlaces& places) {
  const auto lies_with = [&](const std::string& images) {
    return places.contains({folded(Path(jsons[0]).stem().string()), images});
  };
  if (lies_with(folder) || lies_with(named)) return lies_with(folder) ? folder : named;
  std::map<std::string, size_t> matches;
  for (const std::string& json : jsons) {
    const std::string stem = folded(Path(json).stem().string());
    for (auto entry = places.lower_bound({stem, ""}); entry != places.end() && entry->first == stem; ++entry)
      ++matches[entry->second];
  }
  if (matches.empty() || matches.contains(folder)) return folder;
  return std::ranges::max_element(matches, {},
                                  [&](const auto& entry) {
                                    return std::tuple(
                                        discovery::split_named_in(entry.first) == discovery::split_named_in(folder),
                                        entry.second, discovery::closeness(entry.first, folder));
                                  })
      ->first;
}

}  // namespace

LabelmeFormat::LabelmeFormat() { objects.ignore_classes.emplace_back(labelme_ignore); }

void LabelmeFormat::parse(const Source& source, const DatasetOptions& options, bool, LabelledImages& found,
                          Problems& problems) const {
  std::vector<LabelmeImage> labelled = read_labelme_images(source, options, objects.allow_missing_labels, problems);
  warn_of_points(labelled, source, options);
  std::vector<LabelledImages> names(labelled.size());
  const auto draw = [&](size_t index) {
    labelled[index].image.objects = objects_of_shapes(labelled[index], task_ == "instances", names[index]);
  };
  for_each_on_threads(labelled.size(), draw, "drawing shapes");
  for (size_t index = 0; index < labelled.size(); ++index) {
    for (LabelledObject& object : labelled[index].image.objects)
      object.name = found.name_index(names[index].names[object.name]);
    found.images.push_back(std::move(labelled[index].image));
  }
}

Records LabelmeFormat::read(const std::vector<Source>& sources, const DatasetOptions& options,
                            const std::optional<ClassTable>& classes, Problems& problems) const {
  if (task_ != "classification" && task_ != "segmentation")
    return ObjectFormat::read(sources, options, classes, problems);
  std::vector<LabelmeImage> labelled;
  for (const Source& source : sources)
    std::ranges::move(read_labelme_images(source, options, objects.allow_missing_labels, problems),
                      std::back_inserter(labelled));
  if (labelled.empty()) return {};
  if (task_ == "classification") return records_of_flags(labelled, sources[0], options, classes);
  const RegionLabels labels(labelled, options, objects, classes);
  return records_of_regions(std::move(labelled), labels);
}

FoundLayout LabelmeFormat::find_layout(const FileListing& listing, const std::string& task) const {
  std::map<std::string, std::vector<std::string>> jsons;
  for (const std::string& name : listing.other_files) {
    if (lowercase(name).ends_with(".json")) jsons[discovery::folder_of(name)].push_back(name);
  }
  std::map<std::string, LabelmeSample> samples;
  for (const auto& [folder, own] : jsons) samples[folder] = sample_of(listing.root, own);
  if (std::ranges::none_of(samples, [&](const auto& entry) {
        return task == "classification" ? entry.second.has_flags : entry.second.has_shapes;
      }))
    return {};
  std::erase_if(jsons, [&](const auto& entry) { return !samples.at(entry.first).is_labelme; });
  StemPlaces places;
  for (const std::string& image : listing.images) {
    if (!discovery::looks_like_a_mask(image) || jsons.contains(discovery::folder_of(image)))
      places.emplace(folded(Path(image).stem().string()), discovery::folder_of(image));
  }
  FoundLayout layout;
  for (const auto& [folder, own] : jsons) {
    // A source is read with its subfolders.
    bool lies_in_another = false;
    for (std::string above = folder; above != ".";)
      lies_in_another |= jsons.contains(above = discovery::folder_of(above));
    if (lies_in_another) continue;
    const std::string images = images_folder_for(folder, samples.at(folder).images_folder, own, places);
    layout.sources.push_back(
        {.split = discovery::split_named_in(folder), .images = images, .labels = images == folder ? "" : folder});
  }
  return layout;
}

}  // namespace fovea
