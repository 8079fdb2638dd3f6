#pragma once

#include <fovea/core/graph/trace.h>
#include <fovea/tools/run/model_file.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Up to `count` of the spec's training images, spread evenly over them and prepared as for `model`'s evaluation.
ImageFeed training_images(const Spec& spec, const LoadedModel& model, size_t count);

}  // namespace fovea
