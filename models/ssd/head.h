#pragma once

#include <fovea/core/model/box_targets.h>
#include <fovea/core/ops/layer.h>
#include <fovea/models/ssd/options.h>

namespace fovea {

using experimental::SsdOptions;

/// Predicts a class and a box for each anchor, with layers of its own for each map.
class SsdHead : public torch::nn::Module {
 public:
  /// `channels` are those of the maps. `options` must be resolved.
  SsdHead(const std::vector<int64_t>& channels, const SsdOptions& options, int64_t classes);

  struct Output {
    at::Tensor logits;  ///< [batch, anchors, 1 + classes], the background first
    at::Tensor codes;   ///< [batch, anchors, 4]
  };

  Output forward(const std::vector<at::Tensor>& maps);
  /// `anchors` is [anchors, 4]. Both terms are divided by the number of positive anchors.
  NamedTensors losses(const Output& output, const at::Tensor& anchors, const BoxTargets& targets,
                      const at::Tensor& class_weights = {}) const;

 private:
  struct Level {
    std::shared_ptr<Layer> classify;
    std::shared_ptr<Layer> regress;
  };

  at::Tensor class_losses(const at::Tensor& logits, const at::Tensor& labels) const;

  SsdOptions options_;
  int64_t columns_;  ///< of the logits
  std::vector<Level> levels_;
};

}  // namespace fovea
