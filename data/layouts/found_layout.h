#pragma once

#include <fovea/data/dataset_options.h>

namespace fovea {

/// One source of a spec, with paths relative to the data's folder. What it does not have is empty.
struct FoundSource {
  std::optional<Split> split;  ///< unset, it is trained on
  std::string images;
  std::string labels;
  std::string list;
};

/// Where a format's data lies in a folder. Without sources, the data is not of that format.
struct FoundLayout {
  std::vector<FoundSource> sources;
  Tree keys = Tree::map();  ///< further keys under `dataset` that this layout implies
};

}  // namespace fovea
