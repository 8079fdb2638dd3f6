#pragma once

#include <fovea/tools/run/model_file.h>

namespace fovea {

/// Throws InputError where the spec's data cannot be for the model.
void require_same_task(const Spec& spec, const LoadedModel& model);

/// Warns of each key in which the spec's `model` section differs from the file's, which is the one that counts.
void warn_of_model_differences(const Spec& spec, const LoadedModel& model);

/// For a command on a trained model. Throws InputError for an override that would have to change its weights or
/// classes, and warns of one that only training reads. `spec` has the overrides applied.
void require_honoured_overrides(const Overrides& overrides, const Spec& spec, const LoadedModel& model);

}  // namespace fovea
