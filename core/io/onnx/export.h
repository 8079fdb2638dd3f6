#pragma once

#include <fovea/core/graph/graph.h>
#include <fovea/core/model/model.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

/// The bytes of an ONNX file. Throws RunError naming every operator that has no lowering.
std::string lower_to_onnx(const Graph& graph, const Metadata& metadata);

/// Exports `model.predict`, for a model on the CPU, at the height and width of `images` and for any batch size.
/// The file gets its name only after ONNX Runtime has matched the model on the first of `images` alone and on all of
/// them; give at least three, so that one batch size is new to the capture. Returns the largest difference.
double export_onnx(Model& model, const at::Tensor& images, const Metadata& metadata, const Path& path);

}  // namespace fovea
