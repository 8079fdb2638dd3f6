#pragma once

#include <fovea/core/train/trainer.h>
#include <fovea/tools/workflows/job.h>
#include <fovea/tools/workflows/splits.h>

namespace fovea {

struct TrainResult {
  Outcome outcome = Outcome::finished;
  Progress progress;
  Path best_checkpoint;
  std::string summary;  ///< a sentence, as in status.json
};

/// Throws InputError for options that cannot work on `device`, or without a validation split.
void require_trainable(const Spec& spec, at::Device device, bool validates);

/// What a program may bring to a run.
struct TrainExtras {
  std::optional<TrainingData> data;  ///< instead of what the spec's `dataset` names
  std::vector<Observer*> observers;
};

/// Trains into `spec.results_dir`, resuming the run that it holds. However it ends, status.json's last line says how.
TrainResult train(const Spec& spec, const Job& job, const TrainExtras& extras = {});

/// The same in this process alone.
TrainResult train(const Spec& spec);

}  // namespace fovea
