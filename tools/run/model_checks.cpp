#include <fmt/format.h>

#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/core/spec/difference.h>
#include <fovea/models/networks.h>
#include <fovea/tools/run/inherit.h>
#include <fovea/tools/run/model_checks.h>

namespace fovea {

void require_same_task(const Spec& spec, const LoadedModel& model) {
  if (model.network->task() == spec.network->task()) return;
  throw InputError(fmt::format("{}: is a model for {}, but the spec is for {}", model.path.string(),
                               model.network->task(), spec.network->task()));
}

void warn_of_model_differences(const Spec& spec, const LoadedModel& model) {
  for (const Difference& difference :
       differences(write_network(*spec.network), write_network(*model.network), "model")) {
    if (difference.before == "null" || difference.key == "model.pretrained" || difference.key == "model.inherit" ||
        difference.key.starts_with("model.evaluation.") ||
        (spec.dataset.class_weight_power > 0 && difference.key.starts_with("model.loss.")) ||
        is_inherited(spec, difference.key))
      continue;
    log::warn("{} is {} in the spec, but {} in {}, which counts", difference.key, difference.before, difference.after,
              model.path.string());
  }
  const std::vector<std::string>& listed = spec.dataset.classes;
  if (!listed.empty() && !std::ranges::equal(listed, model.card.classes.names(), {}, lowercase, lowercase))
    log::warn("dataset.classes is {} in the spec, but {} in {}, which counts", first_few(listed),
              first_few(model.card.classes.names()), model.path.string());
}

// Scripts often pass one list of overrides to every command, so one that only repeats the training's value is honoured.
void require_honoured_overrides(const Overrides& overrides, const Spec& spec, const LoadedModel& model) {
  constexpr std::array of_training{"train.epochs",
                                   "train.steps",
                                   "train.optimizer",
                                   "train.schedule",
                                   "train.accumulate",
                                   "train.qat",
                                   "train.precision",
                                   "train.ema_decay",
                                   "dataset.augment",
                                   "train.early_stopping",
                                   "train.clip_grad_norm",
                                   "train.validate_every",
                                   "train.checkpoint_every",
                                   "model.freeze",
                                   "model.freeze_batch_norm",
                                   "model.loss",
                                   "model.dropout",
                                   "model.drop_path"};
  const Tree wanted = spec.to_tree();
  for (const std::string& word : overrides) {
    const std::string key = word.substr(0, word.find('='));
    const Tree* value = wanted.find_path(key);
    const Tree* stored = model.card.spec.find_path(key);
    if (value == nullptr || value->is_null() || (stored != nullptr && to_json(*stored) == to_json(*value))) continue;
    const auto refuse = [&](const std::string& hint) {
      throw InputError(fmt::format("'{}' cannot be honoured: {} is trained already", word, model.path.string()), hint);
    };
    if (key == "dataset.classes" &&
        !std::ranges::equal(spec.dataset.classes, model.card.classes.names(), {}, lowercase, lowercase))
      refuse(fmt::format("its classes are {}; dataset.class_map renames the data's",
                         first_few(model.card.classes.names())));
    if (stored == nullptr) continue;  // an export keeps none of the rest
    if (key == "model.pretrained" && Path(stored->text()).filename() != Path(value->text()).filename())
      refuse("name the model with -m");
    if (std::ranges::any_of(of_training, [&](const char* section) { return is_under(key, section); }))
      log::warn("'{}' has no effect here: {} was trained with {}", word, model.path.string(), to_json(*stored));
  }
}

}  // namespace fovea
