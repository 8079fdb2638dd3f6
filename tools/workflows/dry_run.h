#pragma once

#include <fovea/tools/run/job.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

struct DryRunReport {
  int64_t total_steps = 0;
  double step_seconds = 0;
  double expected_seconds = 0;  ///< of the whole run, with its validations and checkpoints
  int64_t peak_bytes = 0;       ///< of this process, before the export
  int64_t peak_gpu_bytes = 0;
  int64_t checkpoint_bytes = 0;  ///< of all that the run keeps

  std::string describe() const;
};

/// How many steps a dry run takes. The last two are timed, and under `cuda_graph` they are replays.
int64_t rehearsed_steps(const TrainOptions& options);

/// Takes a few steps on one batch, validates a batch twice, saves and exports in `scratch`, an empty folder. The
/// results folder is not touched. `job` is of one process; the estimate is for the `train.num_gpus` of the spec.
DryRunReport dry_run(const Spec& spec, const Job& job, const Path& scratch);

}  // namespace fovea
