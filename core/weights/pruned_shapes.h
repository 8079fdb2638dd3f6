#pragma once

#include <string>

#include <fovea/core/model/model.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {

/// Of the tensors of `pruned` that differ from those of `whole`.
PrunedShapes pruned_shapes(const TensorMap& whole, const TensorMap& pruned);

/// Cuts a fresh model's tensors to those widths; their other dimensions, such as the classes', stay. Throws InputError,
/// naming `origin`, where the model is not the one that was pruned.
void apply_pruned_shapes(const PrunedShapes& shapes, Model& model, const std::string& origin);

}  // namespace fovea
