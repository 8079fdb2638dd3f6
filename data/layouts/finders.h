#pragma once

// Each finder gives nothing where the data is not of its kind, and warns of what it leaves out where it is.

#include <fovea/data/layouts/found_layout.h>
#include <fovea/data/layouts/path_names.h>
#include <fovea/data/walk.h>

namespace fovea::discovery {

enum class LabelFiles { voc, kitti, class_masks, instance_masks };

std::vector<FoundSource> find_class_folders(const FileListing& listing);
/// Folders of images, each with a folder that has a file of labels for each image.
std::vector<FoundSource> find_paired_folders(const FileListing& listing, LabelFiles kind);

}  // namespace fovea::discovery
