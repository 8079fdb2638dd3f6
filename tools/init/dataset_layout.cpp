#include <regex>
#include <set>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/tools/init/dataset_layout.h>
#include <fovea/tools/init/layout_finders.h>

namespace fovea {
namespace {

std::vector<layout::Part> find_records(const Listing& listing) {
  static const std::regex shard(R"((-fold-\d+-of-\d+-shard)?-\d+-of-\d+(\.tfrecords?)?$|\.(tf)?records?$)");
  std::set<std::string> patterns;
  for (const std::string& name : listing.other_files) {
    if (std::smatch found; std::regex_search(name, found, shard) && !Path(name).filename().string().starts_with("idx-"))
      patterns.insert(found.str().starts_with('-') ? found.prefix().str() + "-*" : name);
  }
  std::vector<layout::Part> parts;
  for (const std::string& pattern : patterns)
    parts.push_back({.split = layout::split_named_in(pattern), .labels = pattern});
  return parts;
}

std::vector<layout::Part> parts_in_format(const std::string& format, const Listing& listing) {
  using enum layout::LabelFiles;
  if (format == "folder") return layout::find_class_folders(listing);
  if (format == "coco") return layout::find_coco_files(listing);
  if (format == "tfrecord") return find_records(listing);
  const std::map<std::string, layout::LabelFiles> kinds{
      {"voc", voc}, {"kitti", kitti}, {"masks", class_masks}, {"instance_masks", instance_masks}};
  return layout::find_paired_folders(listing, kinds.at(format));
}

Tree section_of_parts(const std::string& format, const std::vector<layout::Part>& parts) {
  std::map<Split, std::vector<Tree>> splits;
  for (const layout::Part& part : parts) {
    Tree& source = splits[part.split.value_or(Split::train)].emplace_back(Tree::map({}));
    if (!part.images.empty()) source.add("images", part.images);
    if (!part.labels.empty()) source.add("labels", part.labels);
    if (!part.list.empty()) source.add("list", part.list);
  }
  if (!splits.contains(Split::train)) {
    log::warn("found no training split, so the one named '{}' is trained on", name_of(splits.begin()->first));
    splits.emplace(Split::train, splits.extract(splits.begin()).mapped());
  }
  Tree dataset = Tree::map({{"format", format}});
  for (const auto& [split, sources] : splits)
    dataset.add(name_of(split), sources.size() == 1 ? sources[0] : Tree::list(sources));
  if (!splits.contains(Split::val)) dataset.add("val_fraction", 0.2);
  // Pascal VOC outlines each object.
  if (format == "instance_masks" && parts[0].labels.ends_with("SegmentationObject")) dataset.add("ignore_index", 255);
  return dataset;
}

}  // namespace

std::string network_for_layout(const Path& root) {
  const Listing listing = walk(root, "the data's folder", /*follow_file_links=*/false);
  for (const auto& [format, network] :
       {std::pair("coco", "ssd"), {"voc", "ssd"}, {"kitti", "ssd"}, {"tfrecord", "ssd"}, {"masks", "segformer"}}) {
    if (parts_in_format(format, listing).empty()) continue;
    log::info("the labels are in the format '{}', so the network is {}; 'fovea init NETWORK DIR' chooses another",
              format, network);
    return network;
  }
  log::info("found no boxes or masks, so the network is a classifier; 'fovea init NETWORK DIR' chooses another");
  return "classification";
}

Tree recognize_layout(const Path& root, const std::string& task) {
  const std::map<std::string, std::pair<std::vector<std::string>, const char*>> by_task{
      {"classification", {{"folder"}, "a folder of images for each class, perhaps below train/ and val/"}},
      {"segmentation",
       {{"masks"}, "images, and PNG masks of the same names in a folder called masks, labels or annotations"}},
      {"instances", {{"coco", "tfrecord", "instance_masks"}, "COCO files, TFRecords, or images with PNG masks"}},
      {"detection",
       {{"coco", "voc", "kitti", "tfrecord"},
        "COCO files, TFRecords, or images with VOC or KITTI files of the same names"}}};
  if (!by_task.contains(task))
    throw InputError(fmt::format("no layout of data is known for the task '{}'", task), "write its spec by hand");
  const auto& [formats, expected] = by_task.at(task);
  const Listing listing = walk(root, "the data's folder", /*follow_file_links=*/false);
  for (const std::string& format : formats) {
    if (const auto parts = parts_in_format(format, listing); !parts.empty()) return section_of_parts(format, parts);
  }
  listing.require_images("the data's folder");
  throw InputError(fmt::format("{}: has no layout for {} that is recognised", root.string(), task),
                   fmt::format("that is {}; for any other, start from a spec in configs/", expected));
}

}  // namespace fovea
