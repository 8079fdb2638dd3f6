#include <fovea/core/base/log.h>
#include <fovea/core/io/yaml.h>
#include <fovea/core/spec/references.h>
#include <fovea/models/networks.h>
#include <fovea/tools/run/published_model.h>
#include <fovea/tools/run/retraining.h>

namespace fovea {

namespace {

constexpr int64_t length_factor = 3;
constexpr double features_weight = 10;

}  // namespace

std::optional<Spec> spec_of_training(const LoadedModel& model) {
  if (model.card.spec.find("dataset") == nullptr) return std::nullopt;
  try {
    return spec_from_tree(model.card.spec);
  } catch (const InputError& error) {  // such as a format of the program that trained it
    log::warn("{}: its spec cannot be read: {}", model.path.string(), error.what());
    return std::nullopt;
  }
}

std::string retraining_spec(const Spec& earlier, const LoadedModel& whole, const Path& pruned) {
  Spec spec = earlier;
  spec.network = read_network(write_network(*whole.network));
  ModelOptions& model = spec.network->options;
  TrainOptions& train = spec.train;
  model.pretrained = std::filesystem::absolute(pruned);
  // Frozen layers are cut too, and must learn again, which a rate that was chosen for the head alone may not suit.
  if (std::exchange(model.freeze, 0) > 0) train.optimizer = spec.network->train_defaults().optimizer;
  train.optimizer.l1 = 0;
  if (train.steps) {
    *train.steps *= length_factor;
  } else {
    train.epochs = train.epochs.value_or(TrainOptions::default_epochs) * length_factor;
  }
  const std::optional<HubName> name = hub_name_in(whole.path);
  train.distill = {.teacher = name ? WeightsSource(*name) : std::filesystem::absolute(whole.path),
                   .features = features_weight,
                   .unlabeled = train.distill.unlabeled,
                   .unlabeled_batch_size = train.distill.unlabeled_batch_size};
  Tree tree = spec.to_tree();
  tree.erase("results_dir");
  return "# Written by 'fovea prune'. It retrains the pruned model for longer than the whole one was trained, and "
         "distils from that one.\n# Images without labels help: name their folder as train.distill.unlabeled.\n" +
         to_yaml(escape_references(tree));
}

}  // namespace fovea
