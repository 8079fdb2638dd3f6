#pragma once

#include <map>
#include <string>

#include <fovea/core/model/predictor.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

/// Runs both on the first of `images` alone and on all of them, and returns the largest difference. Throws RunError
/// where rounding does not explain it.
double prove_export(Predictor& original, Predictor& exported, const at::Tensor& images);

/// Exports `model.predict`, for a model on the CPU, at the height and width of `images` and for any batch size.
/// The file gets its name only after `prove_export` has passed in ONNX Runtime; give at least three images, so that
/// one batch size is new to the capture. Returns the largest difference.
double export_onnx(Model& model, const at::Tensor& images, const Metadata& metadata, const Path& path);

}  // namespace fovea
