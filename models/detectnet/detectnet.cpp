#include <fovea/core/ops/initialization.h>
#include <fovea/losses/detection.h>
#include <fovea/models/backbones/table.h>
#include <fovea/models/detectnet/decoder.h>
#include <fovea/models/detectnet/detectnet.h>
#include <fovea/models/detectnet/targets.h>

namespace fovea {

namespace {

at::Tensor in_proportion(const at::Tensor& values, int64_t dim) { return values / values.sum(dim, true); }

}  // namespace

DetectNet::DetectNet(const ModelOptions& common, const DetectNetOptions& options, const ClassTable& classes)
    : options_(options),
      normalize_(register_module("normalize", common.make_normalize())),
      backbone_(register_module("backbone", make_backbone(common))) {
  set_output_stride(*backbone_, detectnet_stride, "DetectNet needs a map of stride 16");
  const auto head = register_module("head", std::make_shared<Module>());
  const auto add_head = [&](const char* name, int64_t per_class, double start) {
    const auto layer = std::make_shared<Conv2d>(
        ConvShape{.in = backbone_->feature_shapes().back().channels, .out = per_class * classes.size(), .bias = true});
    draw_normal(layer->weight, 0.01);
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

at::Tensor DetectNet::costs_by_class(const at::Tensor& logits, const at::Tensor& codes,
                                     const GridTargets& targets) const {
  const at::Tensor coverage_errors = coverage_loss(logits, targets.coverage, foreground_weights_);
  const at::Tensor coverage_costs = at::where(targets.counts, coverage_errors, 0).mean({0, 2, 3});
  const at::Tensor box_errors = (codes.unflatten(1, {-1, 4}) - targets.codes).abs();
  const at::Tensor box_costs = (box_errors * targets.box_weights.unsqueeze(2)).mean({0, 2, 3, 4});
  return at::stack({coverage_costs, box_costs}, 1);
}

NamedTensors DetectNet::losses(const Batch& batch) {
  const auto [logits, codes] = run(batch.images);
  const auto& objects = batch.targets.as<BoxTargets>();
  const GridTargets targets = rasterize(objects, coverage_table_, logits.size(2), logits.size(3));
  const at::Tensor costs = costs_by_class(logits, codes, targets);
  if (is_training() && options_.auto_weighting) step_costs_.add_(costs.detach().nan_to_num(0, 0, 0));
  const at::Tensor terms = (costs * objective_weights_ * class_weights_).sum(0);
  return {{"coverage", terms[0]}, {"box", terms[1]}};
}

// After each epoch, a class's two weights are set so that its weighted costs would have met `objective_targets`.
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
  return BoxReach{.matches =
                      [=, table = coverage_table_](const BoxTargets& targets) {
                        return keeps_a_cell(targets, table, height / detectnet_stride, width / detectnet_stride);
                      },
                  .failure = "keep no grid cell",
                  .hint =
                      "nearer objects of their class take their cells, so they are not learnt; if they are many, raise "
                      "model.input_size"};
}

WeightLayout DetectNet::weight_layout() const {
  return {.backbone_namings = backbone_->namings(),
          .head_aliases = {},
          .class_modules = {{"head.coverage"}, {.module = "head.boxes", .rows_per_class = 4}, {"auto_weighting"}},
          .from_spec = {"normalize", "loss"}};
}

}  // namespace fovea
