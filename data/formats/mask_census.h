#pragma once

#include <map>

#include <fovea/data/formats/mask_pairs.h>
#include <fovea/data/image/mask_file.h>

namespace fovea {

/// Each value that occurs, with the first pair that has it.
using MaskCensus = std::map<MaskValue, MaskPair>;

/// Reads every mask, on all available CPUs. Throws InputError, with both paths, for masks of another size than their
/// images, and for palette PNGs that number the same colours differently.
MaskCensus take_census(const std::vector<MaskPair>& pairs, bool as_colours);

}  // namespace fovea
