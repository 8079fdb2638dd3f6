#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include <fovea/core/model/model.h>

namespace fovea {

/// For each tensor that pruning has cut: its shape as the network's options make it, and as it is.
using PrunedShapes = std::map<std::string, std::array<std::vector<int64_t>, 2>>;

/// Of the tensors of `pruned` that differ from those of `whole`.
PrunedShapes pruned_shapes(const TensorMap& whole, const TensorMap& pruned);

/// Cuts a fresh model's tensors to those widths; their other dimensions, such as the classes', stay. Throws InputError,
/// naming `origin`, where the model is not the one that was pruned.
void apply_pruned_shapes(const PrunedShapes& shapes, Model& model, const std::string& origin);

}  // namespace fovea
