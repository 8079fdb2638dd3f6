#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/core/spec/difference.h>
#include <fovea/tools/report/html_report.h>
#include <fovea/tools/workflows/evaluate.h>
#include <fovea/tools/workflows/model_checks.h>
#include <fovea/tools/workflows/scoring.h>
#include <fovea/tools/workflows/splits.h>

namespace fovea {
namespace {

void warn_of_another_hold_out(const Spec& spec, const LoadedModel& model) {
  for (const Difference& difference : differences(model.card.spec, spec.to_tree())) {
    if (difference.key != "seed" && difference.key != "dataset.val_fraction") continue;
    log::warn("{} was {} in training and is {} now, so the validation split may hold images that the model trained on",
              difference.key, difference.before, difference.after);
  }
}

}  // namespace

Metrics evaluate(const Spec& spec, const LoadedModel& model, Split split, const Job& job) {
  require_same_task(spec, model);
  warn_of_model_differences(spec, model);
  if (split == Split::val && spec.dataset.val_fraction) warn_of_another_hold_out(spec, model);
  const ClassTable& classes = model.card.classes;
  const auto dataset = open_split(spec, split, classes);
  WorstResults worst(spec.task, dataset, classes);
  const std::optional<Metrics> metrics = score(*model.predictor, *model.network, classes, dataset, spec, job, &worst);
  if (!metrics) throw RunError("the evaluation was asked to stop");
  if (job.ranks->is_first()) {
    write_metrics(*metrics, spec, split, "model", model.path);
    write_report(spec.results_dir,
                 scores_section(fmt::format("{} on the {} split", model.path.filename().string(), name_of(split)),
                                *metrics, worst.pictures()));
  }
  return *metrics;
}

Metrics evaluate(const Spec& spec) {
  const Job job = Job::start(spec);
  return evaluate(spec, load_model(best_checkpoint(spec), job.device.device, {}, spec.key), Split::val, job);
}

}  // namespace fovea
