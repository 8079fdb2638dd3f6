#pragma once

#include <fovea/tools/workflows/job.h>
#include <fovea/tools/workflows/model_file.h>

namespace fovea {

/// Scores `predictor` on `dataset`. The job's ranks share the images, each of which counts once, and all get the
/// result. The rules of the evaluation are the spec's, and all else is `network`'s.
/// It returns nothing, on all ranks, once the job is asked to stop.
std::optional<Metrics> score(Predictor& predictor, const Network& network, const ClassTable& classes,
                             std::shared_ptr<const Dataset> dataset, const Spec& spec, const Job& job);

/// The metric that chooses the best checkpoint. Throws InputError where the task has none of that name.
MetricName best_metric_of(const Spec& spec, const ClassTable& classes);

/// Writes evaluate/metrics.json in the spec's results folder. `key` is what it calls the scored file.
void write_metrics(const Metrics& metrics, const Spec& spec, Split split, const std::string& key, const Path& scored);

/// Scores a model file on a split of the spec's data, and writes evaluate/metrics.json in its results folder.
Metrics evaluate(const Spec& spec, const LoadedModel& model, Split split, const Job& job);

/// The same for the run's best checkpoint on its validation split, in this process.
Metrics evaluate(const Spec& spec);

}  // namespace fovea
