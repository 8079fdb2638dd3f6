#pragma once

#include <fovea/data/formats/object_format.h>

namespace fovea {

/// The images of `source`, each with its label file: the one of the same stem that ends in `extension`. Throws
/// InputError for images without one, unless the options allow that; their `labels` is then empty.
std::vector<LabelledImage> pair_label_files(const Source& source, const DatasetOptions& dataset,
                                            const ObjectOptions& options, const std::string& extension);

}  // namespace fovea
