#pragma once

#include <string>
#include <vector>

#include <fovea/core/graph/graph.h>

namespace fovea {

/// Which positions of a graph's tensors have to be removed together. Each such set is one channel: a filter, its batch
/// norm, the filters that are added to it, and the columns of all weights that read it.
struct ChannelMap {
  /// The channel at each position along a dimension. An empty one is `fixed` throughout.
  using Axis = std::vector<size_t>;
  /// What cannot be removed: it reaches an output, a normalisation across channels, a size that is written out, or an
  /// operator that is not understood.
  static constexpr size_t fixed = 0;

  std::vector<std::vector<Axis>> axes;  ///< by value and dimension
  size_t count = 1;                     ///< channels are numbered below this, with gaps

  const Axis& axis(ValueId value, int64_t dim) const { return axes[static_cast<size_t>(value)][dim]; }
};

/// The weights in `fixed_modules` keep their shapes.
ChannelMap find_channels(const Graph& graph, const std::vector<std::string>& fixed_modules);

}  // namespace fovea
