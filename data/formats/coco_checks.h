#pragma once

#include <fovea/data/formats/coco.h>
#include <fovea/data/formats/coco_file.h>

namespace fovea {

// Where a COCO file contradicts itself.

/// Reads the boxes as `layout`, and compares them with their outlines and areas. Throws InputError where another layout
/// fits most of those, and warns of single boxes that do not fit.
void check_boxes(std::vector<CocoEntry>& annotations, CocoBoxes layout, const std::string& origin, Problems& problems);

/// `paths` has each image's file, or is empty for one that is left out.
void warn_of_files_with_two_ids(const std::vector<CocoImage>& images, const std::vector<Path>& paths,
                                const std::string& origin, Problems& problems);

}  // namespace fovea
