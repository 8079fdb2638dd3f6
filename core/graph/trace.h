#pragma once

#include <fovea/core/graph/graph.h>
#include <fovea/core/model/model.h>
#include <fovea/core/model/predictor.h>

namespace fovea {

/// Records the operators that `model.predict(images)` calls, for this one batch size: every extent is fixed, and
/// every value that does not depend on the images is a constant. Only the outermost operators are recorded, so a
/// registered operator is one node whatever it does inside.
Graph trace(Model& model, const at::Tensor& images);

/// It must not keep the tensor.
using ValueObserver = std::function<void(ValueId, const at::Tensor&)>;

/// Shows `observer` each tensor that depends on the images, under the id that it has in the model's captured graph.
void observe(Model& model, const ImageFeed& images, const ValueObserver& observer);

}  // namespace fovea
