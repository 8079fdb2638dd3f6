#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <fovea/core/base/files.h>
#include <fovea/core/io/onnx/tensorrt.h>
#include <fovea/tools/deploy/choices.h>

namespace fovea {

struct EngineRequest {
  Path onnx;
  Path engine;
  std::string input_name;
  std::array<int64_t, 3> input_sizes{};     ///< channels, height, width
  std::array<int64_t, 3> batches{1, 1, 4};  ///< the least, the usual and the most
  ExportPrecision graph_precision = ExportPrecision::fp32;
  /// What TensorRT 10 and older may lower an FP32 graph to by themselves. INT8 needs the cache.
  ExportPrecision builder_precision = ExportPrecision::fp32;
  std::optional<Path> calibration_cache;
  int64_t workspace_mib = 1024;
  std::optional<int> dla_core;
};

/// Throws InputError for what that version cannot do.
std::vector<std::string> trtexec_flags(const EngineRequest& request, TensorRt version);

/// A POSIX shell script that asks trtexec for its version and runs it so. The request's paths are beside the script.
std::string build_script(const EngineRequest& request, TensorRt exported_for);

/// "10.3.0", from the banner that trtexec starts with.
std::optional<std::string> version_in_banner(std::string_view output);

/// Throws InputError for a release before 8.5.
TensorRt release_of(const std::string& version);

/// The named one, or else that of TRTEXEC, PATH or /usr/src/tensorrt/bin.
std::optional<Path> find_trtexec(const std::optional<std::string>& named);

}  // namespace fovea
