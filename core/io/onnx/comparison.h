#pragma once

#include <fovea/core/model/tensors.h>

namespace fovea::onnx {

/// Whether the outputs include "boxes", "scores", "classes" and "count".
bool are_detections(const NamedTensors& outputs);

/// Returns the largest difference between a model's outputs for a batch and its export's. Throws RunError where they
/// differ by more than rounding explains.
///
/// Detections are compared as sets:
/// rounding reorders scores that all but tie, and tips the odd box over a threshold.
double compare_outputs(NamedTensors expected, NamedTensors actual, int64_t batch);

}  // namespace fovea::onnx
