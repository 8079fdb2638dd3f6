#include <fovea/core/base/log.h>
#include <fovea/core/io/yaml.h>
#include <fovea/core/spec/references.h>
#include <fovea/models/distillation/distiller.h>
#include <fovea/models/networks.h>
#include <fovea/tools/run/published_model.h>
#include <fovea/tools/run/retraining.h>

namespace fovea {

namespace {

constexpr double features_weight = 10;

/// A cut backbone has further to go than one that is fine-tuned, so its rate rises. The groups, which had higher rates
/// already, keep those. Where the backbone was frozen, the rate was a head's, and falls.
void set_retraining_rates(OptimizerOptions& optimizer, bool was_frozen) {
  const double highest = optimizer.type == OptimizerType::adamw ? 0.001 : 0.02;
  const double before = optimizer.lr.value();
  const double after = was_frozen ? before / 10 : std::clamp(highest, before, 3 * before);
  optimizer.lr = after;
  optimizer.l1 = 0;
  for (auto& group : optimizer.groups) {
    if (group.lr_scale > 1) group.lr_scale = std::max(1.0, std::round(group.lr_scale * before / after));
  }
}

void double_length(TrainOptions& train) {
  if (train.steps) {
    *train.steps *= 2;
  } else {
    train.epochs = 2 * train.epochs.value_or(TrainOptions::default_epochs);
  }
}

/// An earlier pruning's run of that name would be resumed, with its other widths.
std::string unused_results_folder(const Path& place) {
  const std::string usual = "runs/" + place.stem().string();
  std::string folder = usual;
  for (int number = 2; exists(place.parent_path() / folder); ++number) folder = fmt::format("{}-{}", usual, number);
  return folder;
}

}  // namespace

std::optional<Spec> spec_of_training(const LoadedModel& model) {
  const Tree* sources = model.card.spec.find_path("dataset.train");
  if (sources == nullptr || sources->items().empty()) return std::nullopt;
  try {
    return spec_from_tree(model.card.spec);
  } catch (const InputError& error) {  // such as a format of the program that trained it
    log::warn("{}: its spec cannot be read: {}", model.path.string(), error.what());
    return std::nullopt;
  }
}

std::string retraining_spec(const Spec& earlier, const LoadedModel& whole, const Path& pruned, const Path& place) {
  Spec spec = earlier.clone();
  spec.results_dir = unused_results_folder(place);
  spec.network = read_network(write_network(*whole.network));
  spec.network->options.pretrained = std::filesystem::absolute(pruned);
  spec.network->options.freeze = 0;  // frozen layers are cut too

  TrainOptions& train = spec.train;
  const Backbone* backbone = distillable_backbone(*whole.model);
  train.optimizer = train.optimizer.resolved(train.images_per_step(train.num_gpus));
  if (whole.card.pruned.empty()) {  // or else the earlier run was a retraining, and has this recipe
    set_retraining_rates(train.optimizer, backbone != nullptr && trainable_parameters(*backbone).empty());
    double_length(train);
  }
  if (backbone != nullptr) {
    const std::optional<HubName> name = hub_name_in(whole.path);
    train.distill = {.teacher = name ? WeightsSource(*name) : std::filesystem::absolute(whole.path),
                     .features = features_weight,
                     .unlabeled = train.distill.unlabeled,
                     .unlabeled_batch_size = train.distill.unlabeled_batch_size};
    spec.task->augment_for_distillation();
  } else {
    log::info("the network has no fovea::Backbone, so its retraining does not distil");
  }
  return "# Written by 'fovea prune'. It is the earlier run's spec, with no frozen layer, and with the rates, the "
         "length\n"
         "# and the teacher for retraining. Images without labels can join in, as train.distill.unlabeled.\n" +
         to_yaml(escape_references(spec.to_tree()));
}

}  // namespace fovea
