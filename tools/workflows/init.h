#pragma once

#include <fovea/core/base/files.h>

namespace fovea {

/// A commented spec that fine-tunes `network` on the dataset in `data`, whose layout and labels it reads. Throws
/// InputError where it cannot recognise or read them.
std::string initial_spec(const std::string& network, const Path& data);

}  // namespace fovea
