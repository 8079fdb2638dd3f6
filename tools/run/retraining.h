#pragma once

#include <fovea/tools/run/model_file.h>

namespace fovea {

/// The spec that a checkpoint was trained with. Nothing where it has no training data, as a published model's has not.
std::optional<Spec> spec_of_training(const LoadedModel& model);

/// The YAML, for the file `place`, of a run like `earlier`'s in which the checkpoint `pruned` learns from `whole`, the
/// model that it was cut from.
std::string retraining_spec(const Spec& earlier, const LoadedModel& whole, const Path& pruned, const Path& place);

}  // namespace fovea
