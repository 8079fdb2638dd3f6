#pragma once

#include <fovea/core/ops/normalize.h>
#include <fovea/models/detection/detector_network.h>
#include <fovea/models/rcnn/fpn.h>
#include <fovea/models/rcnn/roi_heads.h>
#include <fovea/models/rcnn/rpn.h>

namespace fovea {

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
};

class FasterRcnnNetwork : public DetectorNetwork {
 public:
  FasterRcnnNetwork();

  RcnnOptions rcnn;

  void declare(Fields& fields) override;
  TrainOptions train_defaults() const override;
  std::vector<std::string> keys_outside_graph() const override {
    return {"model.resize", "model.max_short_side", "model.evaluation", "model.mask_head.threshold"};
  }
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;
  void check_pretrained(const TransferReport& report) const override;
};

class MaskRcnnNetwork : public FasterRcnnNetwork {
 public:
  MaskRcnnNetwork() { options.type = "mask_rcnn"; }

  MaskHeadOptions mask_head;

  void declare(Fields& fields) override;
  std::shared_ptr<Model> make_model(const ClassTable& classes) const override;
  std::unique_ptr<Decoder> make_decoder(const ClassTable& classes) const override;

 protected:
  bool finds_masks() const override { return true; }
};

}  // namespace fovea
