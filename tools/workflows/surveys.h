#pragma once

#include <fovea/core/model/input.h>
#include <fovea/core/model/model.h>
#include <fovea/data/dataset.h>
#include <fovea/data/problems.h>

namespace fovea {

// Passes over whole splits, for `check`. What they find are warnings.

struct NamedSplit {
  std::string name;
  std::vector<Record> records;
};

/// For each class, its objects; without objects, the images that are of it or have pixels of it.
std::vector<int64_t> class_counts(const std::vector<Record>& records, int64_t classes);

/// Files with the same bytes that lie in two splits.
void find_duplicates(const std::vector<NamedSplit>& splits, Problems& found);

/// Objects that, at the size of the input and without augmentation, none of the model's anchors or cells matches.
void find_unmatched_boxes(const std::vector<Record>& records, const ClassTable& classes, Model& model,
                          const InputFormat& input, Problems& found);

}  // namespace fovea
