#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/log.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/losses/detection.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/detection/boxes.h>
#include <fovea/models/detection/decoder.h>
#include <fovea/models/detection/matcher.h>
#include <fovea/models/ssd/ssd.h>
#include <fovea/models/ssd/torchvision_names.h>

namespace fovea {

namespace {

/// Appends one map's head, and returns it with its last convolution.
std::pair<std::shared_ptr<Layer>, std::shared_ptr<Conv2d>> append_head(Sequence& heads, bool lite, int64_t in,
                                                                       int64_t out) {
  const ConvShape shape{.in = in, .out = out, .kernel = lite ? 1 : 3, .bias = true};
  std::shared_ptr<Sequence> separable = lite ? heads.append<Sequence>() : nullptr;
  if (lite) separable->append<ConvNorm>(ConvShape{in, in, 3, 1, in}, Activation::relu6);
  const auto last = (lite ? *separable : heads).append<Conv2d>(shape);
  last->weight.detach().normal_(0, 0.01);
  return {lite ? std::shared_ptr<Layer>(separable) : last, last};
}

class RawSsdDecoder : public DetectionDecoder {
 public:
  explicit RawSsdDecoder(const NmsOptions& options) : options_(options) {}

  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override {
    return DetectionDecoder::decode(
        suppress(tensor_named(outputs, "boxes"), tensor_named(outputs, "scores"), options_).to_outputs(), images);
  }

 private:
  NmsOptions options_;
};

}  // namespace

Ssd::Ssd(const ModelOptions& common, const SsdOptions& options, const ClassTable& classes)
    : options_(options.resolved(common)),
      is_original_(options.is_original(common)),
      columns_(1 + classes.size()),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))),
      features_(register_module("neck", is_original_
                                            ? make_vgg_ssd_features()
                                            : make_ssd_features(*backbone_, options.lite, options_.min_stride.value(),
                                                                options_.anchors.levels()))) {
  const auto head = register_module("head", std::make_shared<Module>());
  const auto classifiers = head->register_module("classes", std::make_shared<Sequence>());
  const auto regressors = head->register_module("boxes", std::make_shared<Sequence>());
  const auto anchors = register_module("anchors", std::make_shared<Module>());
  for (const int64_t channels : features_->channels()) {
    const at::Tensor sizes =
        anchors->register_buffer(std::to_string(levels_.size()), options_.anchors.sizes(levels_.size()));
    const auto [classify, last] = append_head(*classifiers, options.lite, channels, sizes.size(0) * columns_);
    // Every anchor starts as 99% background, which nearly all are.
    last->bias.detach().view({-1, columns_}).select(1, 0).fill_(std::log(99.0 * static_cast<double>(classes.size())));
    levels_.push_back({classify, append_head(*regressors, options.lite, channels, sizes.size(0) * 4).first, sizes});
  }
  if (!options.lite) return;
  for (Module* part : {static_cast<Module*>(features_.get()), head.get()}) {
    for (BatchNorm* norm : batch_norms_of(*part)) norm->eps = 1e-3;
  }
}

Ssd::Predictions Ssd::run(const at::Tensor& images) {
  const std::vector<at::Tensor> maps = features_->forward(*backbone_, normalize_->forward(images));
  const auto height = static_cast<double>(images.size(2));
  const auto width = static_cast<double>(images.size(3));
  std::vector<at::Tensor> logits;
  std::vector<at::Tensor> codes;
  std::vector<at::Tensor> anchors;
  for (size_t index = 0; index < maps.size(); ++index) {
    const at::Tensor& map = maps[index];
    logits.push_back(by_anchor(levels_[index].classify->forward(map), columns_));
    codes.push_back(by_anchor(levels_[index].regress->forward(map), 4));
    // In shares of the input, and so rounded as torchvision's are: a small object has the same IoU with many anchors,
    // and rounding picks its best.
    const at::Tensor& sizes = levels_[index].anchor_sizes;
    const auto centres = [&](int64_t cells, double pixels) {
      const std::vector<double>& steps = options_.anchors.steps;
      return (at::arange(cells, sizes.options()) + options_.anchors.offset) /
             (steps.empty() ? static_cast<double>(cells) : pixels / steps[index]);
    };
    const at::Tensor shares =
        scale_boxes(sizes, std::min(height, width) / height, std::min(height, width) / width).clamp_max(1);
    anchors.push_back(grid_anchors(shares, centres(map.size(2), height), centres(map.size(3), width)));
  }
  return {at::cat(logits, 1), at::cat(codes, 1), scale_boxes(at::cat(anchors), height, width)};
}

NamedTensors Ssd::losses(const Batch& batch) {
  const SsdLossOptions& loss = options_.loss;
  const auto [logits, codes, anchors] = run(batch.images);
  const Matches matches = Matcher{loss.positive_iou, loss.negative_iou, Matcher::Rescue::take_best}(
      anchors, batch.targets.as<BoxTargets>());
  const at::Tensor positive = matches.labels > 0;
  at::Tensor class_losses;
  if (loss.type == SsdLossType::focal) {
    class_losses = row_cross_entropy(logits, matches.labels, loss.focal_gamma);
    class_losses = at::where(positive, class_losses * loss.focal_alpha, class_losses * (1 - loss.focal_alpha));
  } else {
    class_losses = row_cross_entropy(logits, matches.labels);
    const at::Tensor negatives = (positive.sum(1) * loss.negative_ratio).clamp_min(loss.min_negatives);
    class_losses =
        at::where(positive | hardest_negatives(class_losses, matches.labels == 0, negatives), class_losses, 0);
  }
  const at::Tensor target_codes = BoxCoder{options_.code_scales}.encode(matches.boxes, anchors);
  const at::Tensor positives = positive.sum().clamp_min(1);
  return {{"class", class_losses.sum() / positives},
          {"box", loss.box_weight * box_loss(codes, target_codes, positive, 1) / positives}};
}

NamedTensors Ssd::predict(const at::Tensor& images) {
  const auto [logits, codes, anchors] = run(images);
  const at::Tensor boxes =
      clip_boxes(BoxCoder{options_.code_scales}.decode(codes, anchors), images.size(2), images.size(3));
  const at::Tensor scores = logits.softmax(2).slice(2, 1);
  if (options_.output == SsdOutput::raw) return {{"boxes", boxes}, {"scores", scores}};
  return suppress(boxes, scores, options_.nms).to_outputs();
}

std::optional<BoxReach> Ssd::box_reach(int64_t height, int64_t width) {
  return reach_of_anchors(run(at::zeros({1, 3, height, width})).anchors, options_.loss.positive_iou, "model.anchors");
}

WeightLayout Ssd::weight_layout() const {
  WeightLayout layout{.backbone_namings = backbone_->namings(), .from_spec = {"normalize", "anchors"}};
  for (size_t level = 0; level < levels_.size(); ++level) {
    layout.class_modules.push_back(
        {fmt::format("head.classes.{}{}", level, options_.lite ? ".1" : ""), /*has_background=*/true});
  }
  if (is_original_) add_ssd300_names(layout);
  if (options_.lite) add_ssdlite_names(layout);
  return layout;
}

SsdNetwork::SsdNetwork() {
  options.type = "ssd";
  options.input_size = {300, 300};
}

void SsdNetwork::declare(Fields& fields) {
  DetectorNetwork::declare(fields);
  ssd.declare(fields);
}

TrainOptions SsdNetwork::train_defaults() const { return {.batch_size = 8, .optimizer = {.groups = {{"head", 3}}}}; }

std::vector<std::string> SsdNetwork::keys_outside_graph() const {
  std::vector<std::string> keys = DetectorNetwork::keys_outside_graph();
  if (ssd.output == SsdOutput::raw) keys.emplace_back("model.nms");
  return keys;
}

std::shared_ptr<Model> SsdNetwork::make_model(const ClassTable& classes) const {
  return std::make_shared<Ssd>(options, ssd, classes);
}

std::unique_ptr<Decoder> SsdNetwork::make_decoder(const ClassTable&) const {
  if (ssd.output == SsdOutput::raw) return std::make_unique<RawSsdDecoder>(ssd.nms);
  return std::make_unique<DetectionDecoder>();
}

void SsdNetwork::check_pretrained(const TransferReport& report) const {
  if (report.library != ssd300_library && report.library != ssdlite_library) return;
  const bool lite = report.library == ssdlite_library;
  const std::array mean = lite ? std::array{0.5, 0.5, 0.5} : std::array{0.48235, 0.45882, 0.40784};
  const double deviation = lite ? 0.5 : 1.0 / 255;
  if (std::abs(options.mean[0] - mean[0]) < 1e-3 && std::abs(options.deviation[0] / deviation - 1) < 0.01) return;
  log::warn(
      "{} weights were trained with other inputs than this spec gives them; set model.mean: [{}] and model.std: {:.6g}",
      report.library, fmt::join(mean, ", "), deviation);
}

}  // namespace fovea
