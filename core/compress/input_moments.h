#pragma once

#include <map>
#include <vector>

#include <fovea/core/compress/channels.h>
#include <fovea/core/graph/operators.h>
#include <fovea/core/graph/trace.h>

namespace fovea {

/// How the channels that each dense layer reads vary together on some images.
class InputMoments {
 public:
  /// `graph` must be `model`'s, and outlive this.
  InputMoments(const Graph& graph, Model& model, const ImageFeed& images);

  /// For each channel, the shares of its readers' outputs that no other channel could make up for.
  std::vector<double> saliencies(const ChannelMap& channels) const;

  /// Adds the weights on each channel that goes to those of the kept channels that predict it, by least squares.
  void merge_into_kept(const ChannelMap& channels, const std::vector<bool>& kept, const TensorMap& weights) const;

 private:
  struct Sums {
    WeightedNode layer;
    int64_t samples = 0;
    at::Tensor plain;     ///< [channels]
    at::Tensor products;  ///< [channels, channels]; for a very wide layer only the diagonal

    at::Tensor variances() const;
    /// The mean products, with a ridge that grows as samples get scarce.
    at::Tensor regularized() const;
  };

  const Graph& graph_;
  std::map<ValueId, Sums> by_weight_;
};

}  // namespace fovea
