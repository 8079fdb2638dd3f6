#pragma once

#include <fovea/data/sample.h>

namespace fovea {

/// `resize_to_input` for an image without masks or objects, which also follows `format.interpolation`.
Transform resize_whole_image(const InputFormat& format);

}  // namespace fovea
