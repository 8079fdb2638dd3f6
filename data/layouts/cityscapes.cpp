#include <fovea/core/base/log.h>
#include <fovea/data/layouts/finders.h>
#include <fovea/data/layouts/path_names.h>

namespace fovea::discovery {
namespace {

constexpr int last_cityscapes_id = 33;

/// By their ids in the labelIds files. The other ids are not scored.
const std::map<int, const char*> cityscapes_classes{
    {7, "road"},  {8, "sidewalk"},       {11, "building"},     {12, "wall"},       {13, "fence"},
    {17, "pole"}, {19, "traffic light"}, {20, "traffic sign"}, {21, "vegetation"}, {22, "terrain"},
    {23, "sky"},  {24, "person"},        {25, "rider"},        {26, "car"},        {27, "truck"},
    {28, "bus"},  {31, "train"},         {32, "motorcycle"},   {33, "bicycle"}};

/// The folder of each split that has files with that ending, above the folders of the cities.
std::map<std::string, std::string> split_folders_with(const FileListing& listing, const std::string& suffix) {
  std::map<std::string, std::string> folders;
  for (const std::string& image : listing.images) {
    if (!Path(image).stem().native().ends_with(suffix)) continue;
    for (std::string folder = folder_of(image); folder != "."; folder = folder_of(folder)) {
      const std::string name = Path(folder).filename();
      if (name == "train" || name == "val" || name == "test") folders.emplace(name, folder);
    }
  }
  return folders;
}

}  // namespace

FoundLayout find_cityscapes(const FileListing& listing) {
  const std::string image_suffix = "_leftImg8bit";
  const std::string mask_suffix = "_gtFine_labelIds";
  const auto masks = split_folders_with(listing, mask_suffix);
  const auto images = masks.empty() ? masks : split_folders_with(listing, image_suffix);
  FoundLayout layout;
  for (const Split split : {Split::train, Split::val}) {
    const std::string name = name_of(split);
    if (images.contains(name) && masks.contains(name))
      layout.sources.push_back({.split = split, .images = images.at(name), .labels = masks.at(name)});
  }
  if (layout.sources.empty()) return {};
  if (images.contains("test")) log::info("left out the test split, whose labels Cityscapes does not publish");

  Tree classes = Tree::list();
  Tree class_map = Tree::map();
  for (int id = 0; id <= last_cityscapes_id; ++id) {
    const auto scored = cityscapes_classes.find(id);
    class_map.add(std::to_string(id), scored == cityscapes_classes.end() ? "ignore" : scored->second);
    if (scored != cityscapes_classes.end()) classes.items().emplace_back(scored->second);
  }
  layout.keys = Tree::map(
      {{"image_suffix", image_suffix}, {"mask_suffix", mask_suffix}, {"classes", classes}, {"class_map", class_map}});
  return layout;
}

}  // namespace fovea::discovery
