#pragma once

#include <fovea/core/model/tensors.h>

namespace fovea::onnx {

/// Returns the largest difference between a model's outputs for a batch and its export's. Throws RunError where they
/// differ by more than rounding explains.
///
/// Outputs that include "boxes", "scores", "classes" and "count" are lists of detections, and are compared as sets:
/// rounding reorders scores that all but tie, and tips the odd box over a threshold.
double compare_outputs(NamedTensors expected, NamedTensors actual, int64_t batch);

}  // namespace fovea::onnx
