#pragma once

#include <optional>

#include <fovea/core/base/files.h>

namespace fovea::tao {

/// Whether `path` is, or by its name is meant to be, a Keras or an encrypted model of TAO's.
bool is_taos_own(const Path& path);

/// For a script that names a file as TAO would have written it, such as RUN/weights/model.hdf5: the file that Fovea
/// wrote instead. That is one of the same stem, or, with `or_runs_best`, the best checkpoint of the run that it lies
/// in.
std::optional<Path> file_instead_of(const Path& path, bool or_runs_best);

}  // namespace fovea::tao
