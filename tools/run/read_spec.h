#pragma once

#include <fovea/tools/spec/spec.h>
#include <fovea/tools/tao/mounts.h>

namespace fovea {

/// Throws InputError with the file, the line and the key for anything wrong in it. A spec of TAO's is imported, with
/// its container paths mapped by `mounts`, and what that changes is logged.
Spec read_spec(const Path& path, const Overrides& overrides = {}, std::vector<InputError>* errors = nullptr,
               const Mounts& mounts = {});

}  // namespace fovea
