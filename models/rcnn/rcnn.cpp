#include <fmt/format.h>

#include <fovea/models/backbones/table.h>
#include <fovea/models/class_weights.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/rcnn/rcnn.h>

namespace fovea {

namespace {

std::shared_ptr<Backbone> rcnn_backbone(const ModelOptions& common, const experimental::FpnOptions& fpn) {
  std::shared_ptr<Backbone> backbone = make_backbone(common);
  if (fpn.single_stride)
    set_output_stride(*backbone, *fpn.single_stride, fmt::format("model.fpn.single_stride is {}", *fpn.single_stride));
  return backbone;
}

}  // namespace

Rcnn::Rcnn(const ModelOptions& common, const RcnnOptions& options, const std::optional<MaskHeadOptions>& masks,
           const ClassTable& classes)
    : options_(options),
      mask_convolutions_(masks ? masks->convolutions.size() : 0),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", rcnn_backbone(common, options.fpn))),
      fpn_(register_module("fpn", std::make_shared<Fpn>(backbone_->feature_shapes(), options.fpn))),
      rpn_(register_module("rpn", std::make_shared<Rpn>(options.fpn.width, fpn_->strides(), options.rpn))),
      box_head_(
          register_module("box_head", std::make_shared<BoxHead>(options.fpn.width, options.box_head, classes.size()))),
      mask_head_(
          masks ? register_module("mask_head", std::make_shared<MaskHead>(options.fpn.width, *masks, classes.size()))
                : nullptr),
      class_weights_(register_class_weights(*this, options.loss.class_weights, classes, /*has_background=*/true)) {}

std::pair<Pyramid, Rpn::Scores> Rcnn::features(const at::Tensor& images) {
  const std::vector<at::Tensor> levels = fpn_->forward(backbone_->forward(normalize_->forward(images)));
  const auto pooled = static_cast<ptrdiff_t>(fpn_->pooled_levels());
  const std::vector<int64_t>& strides = fpn_->strides();
  const Pyramid pyramid{.maps = RoiPooler({levels.begin(), levels.begin() + pooled}),
                        .strides = {strides.begin(), strides.begin() + pooled},
                        .options = options_.pooling};
  return {pyramid, rpn_->forward(levels)};
}

NamedTensors Rcnn::losses(const Batch& batch) {
  const auto& targets = batch.targets.as<BoxTargets>();
  const SamplingOptions& sampling = options_.box_head.sampling;
  const auto [pyramid, rpn_scores] = features(batch.images);
  NamedTensors terms = rpn_->losses(rpn_scores, targets, options_.loss);

  const Proposals proposals = rpn_->propose(rpn_scores, batch.images.size(2), batch.images.size(3));
  const SampledRois rois = sample_rois(proposals, targets, sampling);
  std::ranges::move(box_head_->losses(pyramid, rois, options_.loss, class_weights_), std::back_inserter(terms));
  if (!mask_head_) return terms;

  const at::Tensor mask_loss = mask_head_->loss(pyramid, rois.first(sampling.max_positives()), targets);
  terms.push_back({"mask", options_.loss.mask * mask_loss});
  return terms;
}

NamedTensors Rcnn::predict(const at::Tensor& images) {
  const auto [pyramid, rpn_scores] = features(images);
  const Proposals proposals = rpn_->propose(rpn_scores, images.size(2), images.size(3));
  const auto [boxes, scores] = box_head_->predict(pyramid, proposals, images.size(2), images.size(3));
  const DetectionTensors found = suppress(boxes, scores, options_.nms);
  NamedTensors outputs = found.to_outputs();
  if (mask_head_)
    outputs.push_back({"masks", mask_head_->probabilities(pyramid, found.boxes, found.classes + 1, found.valid)});
  return outputs;
}

std::optional<BoxReach> Rcnn::box_reach(int64_t height, int64_t width) {
  return reach_of_anchors(at::cat(features(at::zeros({1, normalize_->input_channels(), height, width})).second.anchors),
                          options_.rpn.sampling.negative_iou, "model.rpn.anchor_sizes, model.rpn.anchor_ratios");
}

// The aliases are torchvision's names, those of today and the older ones that its published files have.
WeightLayout Rcnn::weight_layout() const {
  WeightLayout layout{.backbone_namings = backbone_->namings(),
                      .head_aliases = {{"rpn.head.conv.0.0", "rpn.head.conv"},
                                       {"box_head.tower", "roi_heads.box_head"},
                                       {"box_head.hidden.0", "roi_heads.box_head.fc6"},
                                       {"box_head.hidden.1", "roi_heads.box_head.fc7"},
                                       {"box_head.hidden.0", fmt::format("roi_heads.box_head.{}",
                                                                         options_.box_head.convolutions.size() + 1)},
                                       {"box_head.classes", "roi_heads.box_predictor.cls_score"},
                                       {"box_head.boxes", "roi_heads.box_predictor.bbox_pred"},
                                       {"mask_head.tower", "roi_heads.mask_head"},
                                       {"mask_head.upsample", "roi_heads.mask_predictor.conv5_mask"},
                                       {"mask_head.output", "roi_heads.mask_predictor.mask_fcn_logits"}},
                      .class_modules = {{"box_head.classes", true},
                                        {.module = "box_head.boxes", .has_background = true, .rows_per_class = 4},
                                        {"mask_head.output", true}},
                      .from_spec = {"normalize", "rpn.anchors", "loss"}};
  for (size_t level = 0; level < fpn_->strides().size(); ++level) {
    for (const char* blocks : {"fpn.inner_blocks", "fpn.layer_blocks"})
      layout.head_aliases.push_back({fmt::format("{}.{}.0", blocks, level), fmt::format("{}.{}", blocks, level)});
  }
  for (size_t layer = 0; layer < mask_convolutions_; ++layer) {
    layout.head_aliases.push_back(
        {fmt::format("mask_head.tower.{}.0", layer), fmt::format("roi_heads.mask_head.mask_fcn{}", layer + 1)});
  }
  return layout;
}

}  // namespace fovea
