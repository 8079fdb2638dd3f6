// A new backbone and a small one-stage detector, from Fovea's public parts. Once they are registered, this program is
// all of Fovea for them too: init, check, several GPUs, COCO's metrics, the report, pruning, INT8 and export.
#include <iostream>

#include <fovea/parts.h>

namespace {

using namespace fovea;  // NOLINT(google-build-using-namespace)
using experimental::Fpn;
using experimental::FpnOptions;

/// Five stages of two convolutions, of which the first halves the size.
class PlainNet : public Backbone {
 public:
  explicit PlainNet(int64_t width) {
    const auto layers = register_module("layers", std::make_shared<Sequence>());
    FeatureShape shape{.channels = 3, .stride = 1};
    for (const int64_t multiple : {1, 2, 4, 6, 8}) {
      const ConvShape halving{.in = shape.channels, .out = multiple * width, .kernel = 3, .stride = 2};
      const ConvShape keeping{.in = halving.out, .out = halving.out, .kernel = 3};
      shape = {.channels = halving.out, .stride = 2 * shape.stride};
      add_to_stages(layers->append<ConvNorm>(halving, Activation::relu), shape);
      add_to_stages(layers->append<ConvNorm>(keeping, Activation::relu), shape);
    }
  }
};

struct PlainNetKind : BackboneKind {
  int64_t width = 16;

  void declare(Fields& fields) override { fields.add("width", width, "The channels of the first stage.", at_least(1)); }
  std::shared_ptr<Backbone> make(const ModelOptions&) const override { return std::make_shared<PlainNet>(width); }
};

struct OneStageOptions {
  FpnOptions fpn{.width = 64, .min_stride = 8, .batch_norm = true};
  std::vector<double> anchor_scales{3, 4};
  NmsOptions nms;

  void declare(Fields& fields) {
    fields.add("fpn", fpn, "");
    fields.add("anchor_scales", anchor_scales, "The sides of a cell's square anchors, in cells.", above(0));
    fields.add("nms", nms, "");
    fields.require("anchor_scales", [this] { return !anchor_scales.empty(); }, "is empty");
    fields.require(
        "fpn.single_stride", [this] { return !fpn.single_stride; }, "is set, but this network needs a pyramid");
  }
};

/// A feature pyramid, and one head for all its levels that gives each anchor a class and a box.
class OneStage : public Model {
 public:
  OneStage(const ModelOptions& common, const OneStageOptions& options, int64_t classes)
      : nms_(options.nms),
        columns_(1 + classes),
        normalize_(register_module("normalize", common.make_normalize())),
        backbone_(register_module("backbone", make_backbone(common))),
        fpn_(register_module("fpn", std::make_shared<Fpn>(backbone_->feature_shapes(), options.fpn))) {
    // A buffer moves to the device with the weights, so that no step has to copy it there.
    const at::Tensor scales = at::tensor(options.anchor_scales, at::kFloat);
    anchor_sizes_ = register_module("anchors", std::make_shared<Module>())
                        ->register_buffer("sizes", at::stack({scales, scales}, 1));

    const auto add_convolution = [&](const char* name, int64_t out) {
      const ConvShape shape{.in = options.fpn.width, .out = out, .kernel = 3, .bias = true};
      const auto layer = register_module(name, std::make_shared<Conv2d>(shape));
      draw_normal(layer->weight, 0.01);
      return layer;
    };
    trunk_ = add_convolution("trunk", options.fpn.width);
    classify_ = add_convolution("classes", scales.size(0) * columns_);
    regress_ = add_convolution("boxes", scales.size(0) * 4);
    classify_->bias.detach().view({-1, columns_}).select(1, 0).fill_(5);  // nearly every anchor is background
  }

  // Nothing here waits for the device: every tensor has a fixed shape, and masks say which rows count.
  NamedTensors losses(const Batch& batch) override {
    const auto [logits, codes, anchors] = run(batch.images);
    const Matcher matcher{.positive_iou = 0.5, .negative_iou = 0.4, .rescue = Matcher::Rescue::take_best};
    const Matches matches = matcher(anchors, batch.targets.as<BoxTargets>());
    const at::Tensor positive = matches.labels > 0;
    const at::Tensor positives = positive.sum().clamp_min(1);
    const at::Tensor class_loss = row_cross_entropy(logits, matches.labels, /*focal_gamma=*/2).sum();
    const at::Tensor code_loss = box_loss(codes, coder.encode(matches.boxes, anchors), positive, /*beta=*/1);
    return {{"class", class_loss / positives}, {"box", code_loss / positives}};
  }

  NamedTensors predict(const at::Tensor& images) override {
    const auto [logits, codes, anchors] = run(images);
    const at::Tensor boxes = clip_boxes(coder.decode(codes, anchors), images.size(2), images.size(3));
    const at::Tensor scores = logits.softmax(2).slice(2, 1);
    return suppress(boxes, scores, nms_).to_outputs();
  }

  /// Lets `check` count the objects that no anchor fits.
  std::optional<BoxReach> box_reach(int64_t height, int64_t width) override {
    const at::Tensor image = at::zeros({1, experimental::input_channels_of(*this), height, width});
    return reach_of_anchors(run(image).anchors, 0.5, "model.anchor_scales");
  }

  /// Lets a run start from a published backbone, or from a checkpoint with other classes.
  WeightLayout weight_layout() const override {
    return {.backbone_namings = backbone_->namings(),
            .class_modules = {{.module = "classes", .has_background = true}},
            .from_spec = {"normalize", "anchors"}};
  }

 private:
  struct Predictions {
    at::Tensor logits;   ///< [batch, anchors, 1 + classes], the background first
    at::Tensor codes;    ///< [batch, anchors, 4]
    at::Tensor anchors;  ///< [anchors, 4], in the input's pixels
  };

  Predictions run(const at::Tensor& images) {
    const std::vector<at::Tensor> levels = fpn_->forward(backbone_->forward(normalize_->forward(images)));
    std::vector<at::Tensor> logits;
    std::vector<at::Tensor> codes;
    std::vector<at::Tensor> anchors;
    for (size_t level = 0; level < levels.size(); ++level) {
      const at::Tensor hidden = trunk_->forward(levels[level]).relu();
      logits.push_back(by_anchor(classify_->forward(hidden), columns_));
      codes.push_back(by_anchor(regress_->forward(hidden), 4));
      const at::Tensor rows = at::arange(hidden.size(2), anchor_sizes_.options()) + 0.5;
      const at::Tensor columns = at::arange(hidden.size(3), anchor_sizes_.options()) + 0.5;
      anchors.push_back(grid_anchors(anchor_sizes_, rows, columns) * fpn_->strides()[level]);
    }
    return {.logits = at::cat(logits, 1), .codes = at::cat(codes, 1), .anchors = at::cat(anchors)};
  }

  static constexpr BoxCoder coder{{10, 10, 5, 5}};

  NmsOptions nms_;
  int64_t columns_;
  std::shared_ptr<Layer> normalize_;
  std::shared_ptr<Backbone> backbone_;
  std::shared_ptr<Fpn> fpn_;
  at::Tensor anchor_sizes_;  ///< [anchors of a cell, 2], in cells
  std::shared_ptr<Conv2d> trunk_;
  std::shared_ptr<Conv2d> classify_;
  std::shared_ptr<Conv2d> regress_;
};

/// DetectorNetwork brings the task, COCO's and VOC's metrics, and example batches.
struct OneStageNetwork : DetectorNetwork {
  OneStageOptions one_stage;

  OneStageNetwork() {
    options.backbone = "plain_net";
    options.input_size = {192, 256};
  }

  void declare(Fields& fields) override {
    DetectorNetwork::declare(fields);
    one_stage.declare(fields);
  }

  TrainOptions train_defaults() const override { return {.batch_size = 8}; }

  /// It does not call the base's, which would choose a pretrained ResNet.
  void suggest_spec(const DataSummary& data, SpecDraft& draft) const override {
    const double small_side = value_at_share(data.object_sides, 0.1) * data.side_for_objects();
    draft.set("model.fpn.min_stride", small_side < 24 ? 4 : 8, "fitted to the small objects");
    draft.set("train.epochs", 20, "more than usual, since no weights are pretrained");
  }

  std::shared_ptr<Model> make_model(const ClassTable& classes) const override {
    return std::make_shared<OneStage>(options, one_stage, classes.size());
  }

  std::unique_ptr<Decoder> make_decoder(const ClassTable&) const override {
    return std::make_unique<DetectionDecoder>();
  }
};

}  // namespace

int main(int argc, char** argv) try {
  fovea::backbones().add<PlainNetKind>("plain_net");
  fovea::networks().add<OneStageNetwork>("one_stage");
  return fovea::main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
