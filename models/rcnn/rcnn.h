#pragma once

#include <fovea/core/ops/normalize.h>
#include <fovea/models/necks/fpn.h>
#include <fovea/models/rcnn/box_head.h>
#include <fovea/models/rcnn/mask_head.h>
#include <fovea/models/rcnn/network.h>
#include <fovea/models/rcnn/rpn.h>

namespace fovea {

using experimental::FasterRcnnNetwork;
using experimental::Fpn;
using experimental::MaskRcnnNetwork;
using experimental::RcnnOptions;

/// Faster R-CNN on a feature pyramid, and with a mask head Mask R-CNN. `predict` gives the outputs of DetectionTensors,
/// and then "masks": [batch, max_detections, size, size], the probabilities over each box.
class Rcnn : public Model {
 public:
  Rcnn(const ModelOptions& common, const RcnnOptions& options, const std::optional<MaskHeadOptions>& masks,
       const ClassTable& classes);

  NamedTensors losses(const Batch& batch) override;
  NamedTensors predict(const at::Tensor& images) override;
  std::optional<BoxReach> box_reach(int64_t height, int64_t width) override;
  WeightLayout weight_layout() const override;

 private:
  std::pair<Pyramid, Rpn::Scores> features(const at::Tensor& images);

  RcnnOptions options_;
  size_t mask_convolutions_;
  std::shared_ptr<Normalize> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<Fpn> fpn_;
  std::shared_ptr<Rpn> rpn_;
  std::shared_ptr<BoxHead> box_head_;
  std::shared_ptr<MaskHead> mask_head_;  ///< null in Faster R-CNN
  at::Tensor class_weights_;
};

}  // namespace fovea
