#pragma once

#include <fovea/tools/workflows/job.h>
#include <fovea/tools/workflows/model_file.h>

namespace fovea {

/// Scores a model file on a split of the spec's data, and writes evaluate/metrics.json and report.html in its results
/// folder.
Metrics evaluate(const Spec& spec, const LoadedModel& model, Split split, const Job& job);

/// The same for the run's best checkpoint on its validation split, in this process.
Metrics evaluate(const Spec& spec);

}  // namespace fovea
