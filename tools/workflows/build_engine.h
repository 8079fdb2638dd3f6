#pragma once

#include <optional>
#include <string>

#include <fovea/core/base/files.h>
#include <fovea/core/base/key.h>
#include <fovea/tools/deploy/choices.h>

namespace fovea {

struct EngineOptions {
  Path onnx;
  std::optional<Path> engine;  ///< unset, the ONNX file's name with ".engine"
  std::optional<std::string> trtexec;
  int64_t min_batch = 1;
  int64_t usual_batch = 1;  ///< what TensorRT tunes for
  int64_t max_batch = 4;
  std::optional<ExportPrecision> precision;  ///< unset, the graph's
  std::optional<Path> calibration_cache;
  int64_t workspace_mib = 1024;
  std::optional<int> dla_core;
  /// What the caller takes the input for, such as "3x224x224"; anything else is refused.
  std::optional<std::string> expected_input;
  Key key;
};

/// Builds a TensorRT engine by running trtexec, and returns its path. ENGINE.log gets trtexec's output, and
/// ENGINE.json the TensorRT version and the GPU.
Path build_engine(const EngineOptions& options);

}  // namespace fovea
