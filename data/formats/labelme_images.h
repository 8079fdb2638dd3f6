#pragma once

#include <fovea/data/formats/labelme_file.h>
#include <fovea/data/formats/object_format.h>

namespace fovea {

struct LabelmeImage {
  LabelledImage image;  ///< without objects, and with its true size
  LabelmeFile file;     ///< without the embedded image; empty for an image that has no file
};

/// Each labelme file of `source` with its image: the one of the same name, or the one that it names, or the one inside
/// it. An image without a file is left out with a warning, unless `keeps_unlabelled`.
std::vector<LabelmeImage> read_labelme_images(const Source& source, const DatasetOptions& options,
                                              bool keeps_unlabelled, Problems& problems);

}  // namespace fovea
