#pragma once

#include <optional>
#include <string>

#include <fovea/core/base/cipher.h>
#include <fovea/core/device/cuda_facts.h>
#include <fovea/tools/deploy/trtexec.h>

namespace fovea {

struct ConvertOptions {
  Path onnx;
  std::optional<Path> engine;  ///< unset, the ONNX file's name with ".engine"
  std::optional<std::string> trtexec;
  std::array<int64_t, 3> batches = EngineRequest().batches;
  std::optional<ExportPrecision> precision;  ///< unset, the graph's
  std::optional<Path> calibration_cache;
  int64_t workspace_mib = EngineRequest().workspace_mib;
  std::optional<int> dla_core;
  /// What the caller takes the input for, such as "3x224x224"; anything else is refused.
  std::optional<std::string> expected_input;
  Key key;
};

/// Builds a TensorRT engine by running trtexec, and returns its path. ENGINE.log gets trtexec's output, and
/// ENGINE.json the TensorRT version and the GPU.
Path convert(const ConvertOptions& options);

bool is_engine_name(const Path& path);
/// By its content or its name.
bool is_engine(const Path& path);

/// What an engine was built for, and why it will not load on this machine, if that can be seen.
std::string describe_engine(const Path& path, const CudaFacts& facts);

}  // namespace fovea
