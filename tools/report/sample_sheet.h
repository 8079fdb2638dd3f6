#pragma once

#include <fovea/tools/spec/spec.h>

namespace fovea {

/// RGB: a grid of samples as the training loader makes them, with their targets drawn.
cv::Mat sample_sheet(const Spec& spec, const std::shared_ptr<const Dataset>& dataset, const ClassTable& classes);

}  // namespace fovea
