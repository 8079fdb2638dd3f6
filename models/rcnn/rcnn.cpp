#include <fmt/format.h>

#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/losses/detection.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/decoder.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/rcnn/rcnn.h>

namespace fovea {

namespace {

std::shared_ptr<Backbone> rcnn_backbone(const ModelOptions& common, const FpnOptions& fpn) {
  std::shared_ptr<Backbone> backbone = make_backbone(common);
  if (fpn.single_stride) backbone->limit_stride(*fpn.single_stride);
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
                : nullptr) {}

std::pair<Pyramid, Rpn::Scores> Rcnn::features(const at::Tensor& images) {
  const std::vector<at::Tensor> levels = fpn_->forward(backbone_->forward(normalize_->forward(images)));
  Pyramid pyramid{.options = options_.pooling};
  for (size_t level = 0; level < fpn_->pooled_levels(); ++level) {
    pyramid.maps.push_back(at_least_float(levels[level]));
    pyramid.strides.push_back(fpn_->strides()[level]);
  }
  return {pyramid, rpn_->forward(levels)};
}

NamedTensors Rcnn::losses(const Batch& batch) {
  const auto& targets = batch.targets.as<BoxTargets>();
  const RcnnLossOptions& weights = options_.loss;
  const auto [pyramid, scores] = features(batch.images);
  NamedTensors terms = rpn_->losses(scores, targets, weights);

  // The objects' own boxes join the proposals, so that there are positives from the first step.
  const Proposals proposals = rpn_->propose(scores, batch.images.size(2), batch.images.size(3));
  const at::Tensor boxes = at::cat({proposals.boxes, targets.safe_boxes(proposals.boxes.scalar_type())}, 1);
  const SamplingOptions& sampling = options_.box_head.sampling;
  const Matches matches = Matcher{sampling.positive_iou, sampling.negative_iou}(boxes, targets);
  const at::Tensor valid = at::cat({proposals.valid, targets.is_object()}, 1);
  const auto [indices, labels] =
      sample_anchors(at::where(valid, matches.labels, unused_anchor), sampling.samples, sampling.max_positives());
  const at::Tensor rois = take_rows(boxes, indices);

  const auto [logits, codes] = box_head_->forward(pyramid, rois, labels >= 0);
  const at::Tensor own_codes =
      codes.gather(2, labels.clamp_min(0).unsqueeze(2).unsqueeze(3).expand({-1, -1, 1, 4})).squeeze(2);
  const at::Tensor target_codes =
      BoxCoder{options_.box_head.code_scales}.encode(take_rows(matches.boxes, indices), rois);
  const at::Tensor sampled = (labels >= 0).sum().clamp_min(1);
  terms.push_back({"class", weights.classification * row_cross_entropy(logits, labels).sum() / sampled});
  terms.push_back({"box", weights.box * box_loss(own_codes, target_codes, labels > 0, weights.box_beta) / sampled});
  if (mask_head_) {
    const auto leading = [&](const at::Tensor& rows) { return rows.slice(1, 0, sampling.max_positives()); };
    terms.push_back({"mask", weights.mask * mask_head_->loss(pyramid,
                                                             {leading(rois), leading(labels),
                                                              take_rows(matches.rows, leading(indices))},
                                                             targets)});
  }
  return terms;
}

NamedTensors Rcnn::predict(const at::Tensor& images) {
  const auto [pyramid, rpn_scores] = features(images);
  const Proposals proposals = rpn_->propose(rpn_scores, images.size(2), images.size(3));
  const auto [logits, codes] = box_head_->forward(pyramid, proposals.boxes, proposals.valid);
  const at::Tensor boxes =
      clip_boxes(BoxCoder{options_.box_head.code_scales}.decode(codes.slice(2, 1), proposals.boxes.unsqueeze(2)),
                 images.size(2), images.size(3));
  const at::Tensor counts = proposals.valid.unsqueeze(2) & is_at_least(boxes, options_.box_head.min_size);
  const DetectionTensors found = suppress(boxes, at::where(counts, logits.softmax(2).slice(2, 1), -1), options_.nms);
  NamedTensors outputs = found.to_outputs();
  if (mask_head_)
    outputs.push_back({"masks", mask_head_->probabilities(pyramid, found.boxes, found.classes + 1, found.valid)});
  return outputs;
}

std::optional<BoxReach> Rcnn::box_reach(int64_t height, int64_t width) {
  return reach_of_anchors(at::cat(features(at::zeros({1, 3, height, width})).second.anchors),
                          options_.rpn.sampling.negative_iou, "model.rpn.anchor_sizes, model.rpn.anchor_ratios");
}

// The aliases are torchvision's names, those of today and the older ones that its published files have.
WeightLayout Rcnn::weight_layout() const {
  WeightLayout layout{
      backbone_->namings(),
      {{"rpn.head.conv.0.0", "rpn.head.conv"},
       {"box_head.tower", "roi_heads.box_head"},
       {"box_head.hidden.0", "roi_heads.box_head.fc6"},
       {"box_head.hidden.1", "roi_heads.box_head.fc7"},
       {"box_head.hidden.0", fmt::format("roi_heads.box_head.{}", options_.box_head.convolutions.size() + 1)},
       {"box_head.classes", "roi_heads.box_predictor.cls_score"},
       {"box_head.boxes", "roi_heads.box_predictor.bbox_pred"},
       {"mask_head.tower", "roi_heads.mask_head"},
       {"mask_head.upsample", "roi_heads.mask_predictor.conv5_mask"},
       {"mask_head.output", "roi_heads.mask_predictor.mask_fcn_logits"}},
      {{"box_head.classes", true}, {"box_head.boxes", true, 4}, {"mask_head.output", true}},
      {"normalize", "rpn.anchors"}};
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

FasterRcnnNetwork::FasterRcnnNetwork() {
  options.type = "faster_rcnn";
  options.input_size = {512, 512};
  options.resize = ResizeRule::letterbox;
  options.trims_padding = true;
}

void FasterRcnnNetwork::declare(Fields& fields) {
  DetectorNetwork::declare(fields);
  fields.add("max_short_side", options.max_short_side, "The most that `letterbox` scales an image's shorter side to.",
             between(32, 16384));
  rcnn.declare(fields);
  fields.require(
      "loss.mask", [this] { return rcnn.loss.mask == 1 || options.type != "faster_rcnn"; },
      "is set, but only mask_rcnn has masks", "leave it out");
}

TrainOptions FasterRcnnNetwork::train_defaults() const {
  return {.batch_size = 4, .optimizer = {.groups = {{"fpn", 3}, {"rpn", 3}, {"*_head.*", 3}}}};
}

std::shared_ptr<Model> FasterRcnnNetwork::make_model(const ClassTable& classes) const {
  return std::make_shared<Rcnn>(options, rcnn, std::nullopt, classes);
}

std::unique_ptr<Decoder> FasterRcnnNetwork::make_decoder(const ClassTable&) const {
  return std::make_unique<DetectionDecoder>();
}

void FasterRcnnNetwork::check_pretrained(const TransferReport& report) const {
  std::vector<std::string> misfits = report.unused;
  std::erase_if(misfits, [](const std::string& name) {
    return name.find("fpn.") == std::string::npos && name.find("rpn.head") == std::string::npos &&
           name.find("roi_heads.box_head") == std::string::npos;
  });
  if (misfits.empty()) return;
  log::warn(
      "the pretrained heads are not this spec's, which has no place for {}; torchvision's v2 weights need model.fpn: "
      "{{batch_norm: true}}, model.rpn: {{depth: 2}}, "
      "model.box_head: {{convolutions: [256, 256, 256, 256], batch_norm: true, hidden: [1024]}} and for masks "
      "model.mask_head: {{batch_norm: true}}; v1 weights need the defaults",
      first_few(misfits, 2));
}

void MaskRcnnNetwork::declare(Fields& fields) {
  FasterRcnnNetwork::declare(fields);
  fields.add("mask_head", mask_head, "");
}

std::shared_ptr<Model> MaskRcnnNetwork::make_model(const ClassTable& classes) const {
  return std::make_shared<Rcnn>(options, rcnn, mask_head, classes);
}

std::unique_ptr<Decoder> MaskRcnnNetwork::make_decoder(const ClassTable&) const {
  return std::make_unique<DetectionDecoder>(mask_head.threshold);
}

}  // namespace fovea
