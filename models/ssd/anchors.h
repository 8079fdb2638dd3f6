#pragma once

#include <torch/nn/module.h>

#include <fovea/models/ssd/options.h>

namespace fovea {

/// Lays each map's anchors over the input.
class SsdAnchors : public torch::nn::Module {
 public:
  /// `options` must be resolved.
  explicit SsdAnchors(const experimental::SsdAnchorOptions& options);

  /// [anchors, 4], in the pixels of an input of this size, and in the order of SsdHead's outputs.
  at::Tensor over(const std::vector<at::Tensor>& maps, double height, double width) const;

 private:
  experimental::SsdAnchorOptions options_;
  std::vector<at::Tensor> sizes_;  ///< of each map, [anchors, 2]
};

}  // namespace fovea
