#pragma once

struct OrtApiBase;

namespace fovea {

/// ONNX Runtime's entry point. The wheel opens the library of the Python package `onnxruntime` at the first call, and
/// throws RunError where that is missing. Other builds are linked to it.
const OrtApiBase& onnx_runtime_library();

}  // namespace fovea
