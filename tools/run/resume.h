#pragma once

#include <fovea/core/train/checkpoint_store.h>
#include <fovea/core/train/progress.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Gives `spec` the options that the stored run took from its pretrained weights, which are not read again.
void adopt_derived_options(const CheckpointStore::Found& stored, Spec& spec);

/// Logs how the resolved `spec` differs from the stored run's. Throws InputError where that makes it another run.
void check_same_run(const CheckpointStore::Found& stored, const Spec& spec);

/// For a folder with nothing to resume from. Throws InputError where starting afresh would replace a best checkpoint,
/// unless this very run wrote it before its first save.
void check_nothing_is_lost(const CheckpointStore& store, const Spec& spec);

/// The stored progress in the steps of `fresh`, whose batch, rank count or dataset may differ; it says how.
Progress continued_progress(const CheckpointStore::Found& stored, const Progress& fresh, const TrainOptions& options);

/// Where the best checkpoint is gone or damaged, writes it again from `stored`. If that is of another step, `progress`
/// loses its best score. All ranks call it.
void restore_lost_best(const CheckpointStore& store, const CheckpointStore::Found& stored, const Key& key,
                       Communicator& ranks, Progress& progress);

}  // namespace fovea
