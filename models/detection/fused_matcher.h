#pragma once

#include <fovea/models/detection/matcher.h>

namespace fovea {

/// What `matcher` gives, from a GPU kernel that stores no IoU. Nothing where that does not serve these anchors.
std::optional<Matches> match_fused(const Matcher& matcher, const at::Tensor& anchors, const BoxTargets& targets);

}  // namespace fovea
