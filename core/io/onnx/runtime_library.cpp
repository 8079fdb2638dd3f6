#include <onnxruntime_c_api.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/shared_library.h>
#include <fovea/core/io/onnx/runtime_library.h>

namespace fovea {

#ifdef FOVEA_WHEEL

const OrtApiBase& onnx_runtime_library() {
  static const OrtApiBase& opened = *[] {
    const std::string fix = "pip install --upgrade onnxruntime";
    const Path beside_fovea = own_library_folder().parent_path().parent_path() / "onnxruntime";
    const Path package = environment_variable("FOVEA_ONNXRUNTIME").value_or(beside_fovea);
    const std::vector<Path> files = files_matching(package, "capi/libonnxruntime.so.*");
    if (files.empty()) throw RunError("ONNX files need ONNX Runtime, whose library is not in " + package.string(), fix);
    const OrtApiBase* base = SharedLibrary(files.back(), fix).function<const OrtApiBase*()>("OrtGetApiBase")();
    if (base->GetApi(ORT_API_VERSION) == nullptr) throw RunError(files.back().string() + ": is too old", fix);
    return base;
  }();
  return opened;
}

#else

const OrtApiBase& onnx_runtime_library() { return *OrtGetApiBase(); }

#endif

}  // namespace fovea
