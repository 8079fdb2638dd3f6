#pragma once

#include <functional>

#include <fovea/core/graph/graph.h>

namespace fovea {

/// The size of a value's dimension, for one image.
using SizeOf = std::function<int64_t(ValueId, int64_t dim)>;

/// For one image, of the convolutions, matrix products and attention. `size_of` may pretend other sizes.
double multiply_adds(const Graph& graph, const SizeOf& size_of = {});

}  // namespace fovea
