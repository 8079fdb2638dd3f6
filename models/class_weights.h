#pragma once

#include <map>

#include <torch/nn/module.h>

#include <fovea/core/model/class_table.h>

namespace fovea {

using ClassWeights = std::map<std::string, double>;

/// [classes], with 1 for those that `by_name` lacks. Throws InputError for a name that is no class.
at::Tensor weights_by_class(const ClassWeights& by_name, const ClassTable& classes);

/// The same as the model's buffer "loss.class_weights", after a 1 for the background if it has one. Without weights
/// it is undefined, and the model has no such buffer.
at::Tensor register_class_weights(torch::nn::Module& model, const ClassWeights& by_name, const ClassTable& classes,
                                  bool has_background);

/// Adds those of `counted` that `given` lacks.
void fill_in_weights(const ClassWeights& counted, ClassWeights& given);

}  // namespace fovea
