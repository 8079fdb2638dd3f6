#pragma once

#include <fovea/core/graph/prune.h>
#include <fovea/tools/run/model_file.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Prunes a checkpoint that was loaded on the CPU, in place, and writes it to `output` as one that describes its own
/// widths. Beside it goes NAME.yaml, a spec to retrain it. With `spec`, its training images guide the pruning, and its
/// key stands in for a null `key`. Without it, the checkpoint's own spec serves.
PruneReport prune_checkpoint(LoadedModel& model, const Path& output, const PruneOptions& options,
                             const Spec* spec = nullptr, const Key& key = {});

}  // namespace fovea
