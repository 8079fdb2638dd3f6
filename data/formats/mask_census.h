#pragma once

#include <map>

#include <fovea/data/formats/mask_pairs.h>
#include <fovea/data/image/mask_file.h>
#include <fovea/data/problems.h>

namespace fovea {

/// Each value that occurs, with the first pair that has it.
using MaskCensus = std::map<MaskValue, MaskPair>;

/// Reads every mask, on all available CPUs. Pairs that are unreadable or of two sizes go to `problems`. Throws
/// InputError for palette PNGs that number the same colours differently.
MaskCensus take_census(const std::vector<MaskPair>& pairs, bool as_colours, Problems& problems);

}  // namespace fovea
