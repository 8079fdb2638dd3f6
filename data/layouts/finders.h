#pragma once

// Each finder gives nothing where the data is not of its kind, and warns of what it leaves out where it is.

#include <fovea/data/layouts/found_layout.h>
#include <fovea/data/layouts/path_names.h>
#include <fovea/data/walk.h>

namespace fovea::discovery {

enum class LabelFiles { voc, kitti, yolo, class_masks, instance_masks };

std::vector<FoundSource> find_class_folders(const FileListing& listing);
/// Folders of images, each with a folder that has a file of labels for each image.
std::vector<FoundSource> find_paired_folders(const FileListing& listing, LabelFiles kind);

/// Which images are masks, and how their names differ from the photos'.
struct MaskNaming {
  std::function<bool(const std::string&)> is_mask;
  std::function<bool(const std::string&)> is_wanted;  ///< of the masks
  std::string image_suffix;
};

std::vector<FoundSource> find_paired_folders(const FileListing& listing, LabelFiles kind, const MaskNaming& naming);

/// Masks of classes or of instances, by their names or else by their pixels, with the keys that pair them. With
/// `given_folder`, the masks are the images below that.
FoundLayout find_masks(const FileListing& listing, LabelFiles kind,
                       const std::optional<std::string>& given_folder = {});

/// The fine labels of Cityscapes, as the 19 classes that it is scored on.
FoundLayout find_cityscapes(const FileListing& listing);

}  // namespace fovea::discovery
