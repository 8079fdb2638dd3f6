#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/core/spec/difference.h>
#include <fovea/tools/workflows/evaluate.h>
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

MetricName best_metric_of(const Spec& spec, const ClassTable& classes) {
  const std::vector<MetricName> metrics = spec.network->make_evaluator(classes)->metric_names();
  std::vector<std::string> names;
  for (const MetricName& metric : metrics) names.push_back(metric.name);
  return metrics[detail::read_choice(spec.train.best_metric.value_or(names.at(0)), "train.best_metric", names)];
}

std::optional<Metrics> score(Predictor& predictor, const Network& network, const ClassTable& classes,
                             std::shared_ptr<const Dataset> dataset, const Spec& spec, const Job& job) {
  const InputFormat input = network.options.input_format();
  const auto decoder = network.make_decoder(classes);
  const auto evaluator = spec.network->make_evaluator(classes);
  const BatchPlan plan = sequential_plan(dataset->size(), input.batch_size_for(spec.train.batch_size), job.shard());
  Loader loader(std::move(dataset), spec.task->evaluation_pipeline(input), plan,
                job.loader_options(spec.dataset, spec.seed));
  const Stopwatch stopwatch;
  std::optional<Batch> batch;
  while ((batch = loader.next()) && !(job.stop_requested && job.stop_requested()))
    evaluator->add(decoder->run(predictor, *batch), *batch);
  if (job.ranks->total(batch ? 1 : 0) > 0) return std::nullopt;
  evaluator->merge(*job.ranks);
  Metrics metrics = evaluator->report();
  metrics.seconds = stopwatch.seconds();
  return metrics;
}

void write_metrics(const Metrics& metrics, const Spec& spec, Split split, const std::string& key, const Path& scored) {
  if (!metrics.remark.empty()) log::warn("{}", metrics.remark);
  Tree report = metrics.to_tree();
  report.add("split", name_of(split));
  report.add(key, std::filesystem::absolute(scored).string());
  const Path path = spec.results_dir / "evaluate" / "metrics.json";
  write_file(path, to_pretty_json(report));
  log::info("wrote {}", path.string());
}

Metrics evaluate(const Spec& spec, const LoadedModel& model, Split split, const Job& job) {
  require_same_task(spec, model);
  warn_of_model_differences(spec, model);
  if (split == Split::val && spec.dataset.val_fraction) warn_of_another_hold_out(spec, model);
  const ClassTable& classes = model.card.classes;
  const std::optional<Metrics> metrics =
      score(*model.predictor, *model.network, classes, open_split(spec, split, classes), spec, job);
  if (!metrics) throw RunError("the evaluation was asked to stop");
  if (job.ranks->is_first()) write_metrics(*metrics, spec, split, "model", model.path);
  return *metrics;
}

Metrics evaluate(const Spec& spec) {
  const Job job = Job::start(spec);
  return evaluate(spec, load_model(best_checkpoint(spec), job.device.device, {}, spec.key), Split::val, job);
}

}  // namespace fovea
