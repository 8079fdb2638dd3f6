#pragma once

#include <fovea/core/base/tree.h>
#include <fovea/core/model/model.h>

namespace fovea {

/// By name, functions of a request and its tensors.
using Probes = std::map<std::string, TensorMap (*)(const Tree&, const TensorMap&)>;

/// The request's "model" for as many "classes", with its "weights" if it has any.
std::shared_ptr<Model> model_of(const Tree& request);

Probes detection_probes();

}  // namespace fovea
