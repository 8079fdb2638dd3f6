#pragma once

#include <fovea/core/model/weight_layout.h>

namespace fovea {

// torchvision cuts a backbone apart to build its SSDs, which renames the tensors.

inline constexpr const char* ssd300_library = "torchvision SSD300";
inline constexpr const char* ssdlite_library = "torchvision SSDLite";

void add_ssd300_names(WeightLayout& layout);
void add_ssdlite_names(WeightLayout& layout);

}  // namespace fovea
