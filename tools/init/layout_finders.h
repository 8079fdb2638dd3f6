#pragma once

// Each finder gives nothing where the data is not of its kind, and warns of what it leaves out where it is.

#include <fovea/data/walk.h>
#include <fovea/tools/init/layout_names.h>

namespace fovea::layout {

/// One source of a spec. What it does not have is empty.
struct Part {
  std::optional<Split> split;
  std::string images;
  std::string labels;
  std::string list;
};

enum class LabelFiles { voc, kitti, class_masks, instance_masks };

std::vector<Part> find_class_folders(const Listing& listing);
std::vector<Part> find_coco_files(const Listing& listing);
/// Folders of images, each with a folder that has a file of labels for each image.
std::vector<Part> find_paired_folders(const Listing& listing, LabelFiles kind);

}  // namespace fovea::layout
