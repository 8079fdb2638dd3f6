#include <fovea/core/base/host.h>
#include <fovea/tools/run/scoring.h>

namespace fovea {

MetricName best_metric_of(const Spec& spec, const ClassTable& classes) {
  const std::vector<MetricName> metrics = spec.network->make_evaluator(classes)->metric_names();
  std::vector<std::string> names;
  for (const MetricName& metric : metrics) names.push_back(metric.name);
  return metrics[detail::read_choice(spec.train.best_metric.value_or(names.at(0)), "train.best_metric", names)];
}

std::optional<Metrics> score(Predictor& predictor, const Network& network, const ClassTable& classes,
                             std::shared_ptr<const Dataset> dataset, const Spec& spec, const Job& job,
                             WorstResults* worst) {
  const InputFormat input = network.options.input_format();
  const auto decoder = network.make_decoder(classes);
  const auto evaluator = spec.network->make_evaluator(classes);
  const BatchPlan plan = sequential_plan(dataset->size(), input.batch_size_for(spec.train.batch_size), job.shard());
  Loader loader(std::move(dataset), spec.task->evaluation_pipeline(input), plan,
                job.loader_options(spec.dataset, spec.seed));
  const Stopwatch stopwatch;
  std::optional<Batch> batch;
  if (worst != nullptr) worst->clear();
  while ((batch = loader.next()) && !(job.stop_requested && job.stop_requested())) {
    const std::vector<Result> results = decoder->run(predictor, *batch);
    evaluator->add(results, *batch);
    if (worst != nullptr)
      worst->add(results, *batch, plan().value().indices);  // the loader has its own copy of the plan
  }
  if (job.ranks->total(batch ? 1 : 0) > 0) return std::nullopt;
  evaluator->merge(*job.ranks);
  Metrics metrics = evaluator->report();
  metrics.seconds = stopwatch.seconds();
  return metrics;
}

}  // namespace fovea
