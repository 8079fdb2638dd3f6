#pragma once

#include <fovea/core/graph/graph.h>

namespace fovea {

/// Moves each batch norm that alone reads a convolution or a linear layer into that layer's weights. The values that
/// remain keep their ids.
void fold_batch_norms(Graph& graph);

}  // namespace fovea
