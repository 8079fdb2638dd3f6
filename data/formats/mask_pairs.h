#pragma once

#include <fovea/data/dataset_options.h>
#include <fovea/data/formats/mask_options.h>

namespace fovea {

struct MaskPair {
  Path image;
  Path mask;
};

/// Pairs the images of `sources` with their masks by stem. Masks may lie among the images. Throws InputError where an
/// image has no mask or several.
std::vector<MaskPair> pair_masks(const std::vector<Source>& sources, const DatasetOptions& dataset,
                                 const MaskOptions& options);

}  // namespace fovea
