#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/device/cuda_facts.h>

namespace fovea {

/// ENGINE.json or ENGINE.log.
inline Path beside_engine(Path engine, const char* ending) { return engine += ending; }

bool is_engine_name(const Path& path);
/// By its content or its name.
bool is_engine(const Path& path);

/// What an engine was built for, and why it will not load on this machine, if that can be seen.
std::string describe_engine(const Path& path, const CudaFacts& facts);

bool starts_as_engine(const Path& path);

}  // namespace fovea
