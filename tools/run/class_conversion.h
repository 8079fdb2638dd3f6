#pragma once

#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Writes each split of a classifier's dataset into `output`, as a folder for each class or as images with labels.csv,
/// and dataset.yaml. Returns the number of images, and of those of each class.
std::pair<size_t, std::map<std::string, int64_t>> convert_classes(const Spec& spec, const Path& output, bool as_table);

}  // namespace fovea
