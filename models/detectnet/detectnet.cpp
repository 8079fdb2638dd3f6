#include <fovea/losses/detection.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/detectnet/clustering.h>
#include <fovea/models/detectnet/detectnet.h>
#include <fovea/models/detectnet/targets.h>

namespace fovea {

namespace {

class GridDecoder : public Decoder {
 public:
  explicit GridDecoder(std::vector<ClusteringOptions> classes) : classes_(std::move(classes)) {}

  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override {
    const at::Tensor coverage = tensor_named(outputs, coverage_output).to(at::kDouble).flatten(2);
    const at::Tensor boxes =
        decode_grid(tensor_named(outputs, box_output).to(at::kDouble).unflatten(1, {-1, 4})).flatten(3);
    std::vector<Result> results;
    for (const ImageInfo& image : images) {
      const int64_t index = std::ssize(results);
      Detections found;
      for (int64_t label = 0; label < std::ssize(classes_); ++label) {
        const auto scores = coverage.accessor<double, 3>()[index][label];
        const auto edges = boxes.accessor<double, 4>()[index][label];
        std::vector<Detection> cells;
        for (int64_t cell = 0; cell < scores.size(0); ++cell) {
          if (scores[cell] > classes_[label].coverage_threshold)
            cells.push_back({{edges[0][cell], edges[1][cell], edges[2][cell], edges[3][cell]}, scores[cell], label});
        }
        for (Detection& detection : cluster(cells, classes_[label])) {
          detection.box = image.to_original(detection.box);
          if (!detection.box.is_empty()) found.items.push_back(detection);
        }
      }
      std::ranges::stable_sort(found.items, std::greater{}, &Detection::score);
      results.emplace_back(std::move(found));
    }
    return results;
  }

 private:
  std::vector<ClusteringOptions> classes_;
};

at::Tensor in_proportion(const at::Tensor& values, int64_t dim) { return values / values.sum(dim, true); }

}  // namespace

DetectNet::DetectNet(const ModelOptions& common, const DetectNetOptions& options, const ClassTable& classes)
    : options_(options),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))) {
  backbone_->limit_stride(detectnet_stride);
  const auto head = register_module("head", std::make_shared<Module>());
  const auto add_head = [&](const char* name, int64_t per_class, double start) {
    const auto layer = std::make_shared<Conv2d>(
        ConvShape{.in = backbone_->feature_shapes().back().channels, .out = per_class * classes.size(), .bias = true});
    layer->weight.detach().normal_(0, 0.01);
    layer->bias.detach().fill_(start);
    return head->register_module(name, layer);
  };
  coverage_head_ = add_head("coverage", 1, -4);  // few cells are covered
  box_head_ = add_head("boxes", 4, 0.5);

  std::vector<double> values;
  for (const DetectNetLossOptions& own : options.loss.resolved(classes, "model.loss")) {
    values.insert(values.end(), {own.class_weight, own.foreground_weight, own.objective_targets[0],
                                 own.objective_targets[1], own.objective_weights[0], own.objective_weights[1]});
  }
  const auto columns = at::tensor(values, at::kDouble).to(at::kFloat).view({-1, 6}).split_with_sizes({1, 1, 2, 2}, 1);
  const auto fixed = register_module("loss", std::make_shared<Module>());
  coverage_table_ =
      fixed->register_buffer("coverage", coverage_table(options.coverage.resolved(classes, "model.coverage")));
  class_weights_ = fixed->register_buffer("class_weights", in_proportion(columns[0], 0));
  foreground_weights_ = fixed->register_buffer("foreground_weights", columns[1].unsqueeze(2).clone());
  objective_targets_ = fixed->register_buffer("objective_targets", columns[2].clone());
  const auto adaptive = options.auto_weighting ? register_module("auto_weighting", std::make_shared<Module>()) : fixed;
  objective_weights_ = adaptive->register_buffer("objective_weights", in_proportion(columns[3], 1));
  step_costs_ = fixed->register_buffer("step_costs", at::zeros({classes.size(), 2}));
  epoch_costs_ = adaptive->register_buffer("epoch_costs", at::zeros({classes.size(), 2}));
}

std::pair<at::Tensor, at::Tensor> DetectNet::run(const at::Tensor& images) {
  const at::Tensor features = backbone_->forward(normalize_->forward(images)).back();
  return {at_least_float(coverage_head_->forward(features)), at_least_float(box_head_->forward(features))};
}

NamedTensors DetectNet::losses(const Batch& batch) {
  const auto [logits, codes] = run(batch.images);
  const GridTargets targets =
      rasterize(batch.targets.as<BoxTargets>(), coverage_table_, logits.size(2), logits.size(3));
  const at::Tensor coverage_costs =
      at::where(targets.counts, coverage_loss(logits, targets.coverage, foreground_weights_), 0).mean({0, 2, 3});
  const at::Tensor box_costs =
      ((codes.unflatten(1, {-1, 4}) - targets.codes).abs() * targets.box_weights.unsqueeze(2)).mean({0, 2, 3, 4});
  const at::Tensor costs = at::stack({coverage_costs, box_costs}, 1);
  if (is_training() && options_.auto_weighting) step_costs_.add_(costs.detach().nan_to_num(0, 0, 0));
  const at::Tensor terms = (costs * objective_weights_ * class_weights_).sum(0);
  return {{"coverage", terms[0]}, {"box", terms[1]}};
}

// Ranks pool their costs in every step, so that any checkpoint holds all of them.
void DetectNet::after_step(Communicator& ranks, bool ends_epoch) {
  if (!options_.auto_weighting) return;
  ranks.sum(step_costs_);
  epoch_costs_.add_(step_costs_);
  step_costs_.zero_();
  if (!ends_epoch) return;
  const at::Tensor balanced =
      in_proportion(objective_targets_ / epoch_costs_, 1).clamp(options_.weight_limits[0], options_.weight_limits[1]);
  // A class without objects in the epoch has no box cost, and keeps its weights.
  objective_weights_.copy_(at::where((epoch_costs_ > 0).all(1, true), balanced, objective_weights_));
  epoch_costs_.zero_();
}

NamedTensors DetectNet::predict(const at::Tensor& images) {
  const auto [logits, codes] = run(images);
  return {{coverage_output, logits.sigmoid()}, {box_output, codes}};
}

std::optional<BoxReach> DetectNet::box_reach(int64_t height, int64_t width) {
  return BoxReach{[=, table = coverage_table_](const BoxTargets& targets) {
                    return keeps_a_cell(targets, table, height / detectnet_stride, width / detectnet_stride);
                  },
                  "keep no grid cell",
                  "nearer objects of their class take their cells, so they are not learnt; if they are many, raise "
                  "model.input_size"};
}

WeightLayout DetectNet::weight_layout() const {
  return {backbone_->namings(),
          {},
          {{"head.coverage"}, {.module = "head.boxes", .rows_per_class = 4}, {"auto_weighting"}},
          {"normalize", "loss"}};
}

DetectNetNetwork::DetectNetNetwork() {
  options.type = "detectnet";
  options.input_size = {384, 512};
}

void DetectNetNetwork::declare(Fields& fields) {
  DetectorNetwork::declare(fields);
  detectnet.declare(fields);
  fields.require(
      "input_size",
      [this] { return options.input_size[0] % detectnet_stride == 0 && options.input_size[1] % detectnet_stride == 0; },
      "must be multiples of 16 for DetectNet");
}

TrainOptions DetectNetNetwork::train_defaults() const {
  return {.batch_size = 4, .optimizer = {.groups = {{"head", 10}, {"*", 7}}}};
}

std::shared_ptr<Model> DetectNetNetwork::make_model(const ClassTable& classes) const {
  make_decoder(classes);  // a misspelt class is an error now, and not at the first validation
  return std::make_shared<DetectNet>(options, detectnet, classes);
}

std::unique_ptr<Decoder> DetectNetNetwork::make_decoder(const ClassTable& classes) const {
  return std::make_unique<GridDecoder>(detectnet.clustering.resolved(classes, "model.clustering"));
}

}  // namespace fovea
