// One wheel serves PyTorch's CPU and CUDA builds, so present.cpp is a library of its own there, which is opened only
// where PyTorch has the CUDA that it was compiled for.
#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/shared_library.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/torch/devices.h>

namespace fovea::cuda {
namespace {

constexpr int wheels_cuda = 13;

class UnusableRuntime : public Runtime {
 public:
  explicit UnusableRuntime(GpuObstacle obstacle) : obstacle_(std::move(obstacle)) {}
  GpuObstacle absence() const override { return obstacle_; }

 private:
  GpuObstacle obstacle_;
};

const Runtime& open_plugin() {
  const std::string fix = fmt::format(
      "install PyTorch's build for CUDA {}, which is pip's default; for CUDA 12, use './run build cuda12' in a "
      "checkout",
      wheels_cuda);
  const Path torch_cuda = torch_library_folder() / "libtorch_cuda.so";
  if (!exists(torch_cuda)) throw RunError("the installed PyTorch has no CUDA", fix);
  const SharedLibrary registers_its_kernels(torch_cuda, fix);
  const int torchs_cuda = libtorch::cuda_runtime_version();
  if (torchs_cuda / 1000 != wheels_cuda)
    throw RunError("the installed PyTorch is for CUDA " + cuda_version_text(torchs_cuda), fix);
  const SharedLibrary plugin(own_library_folder() / "libfovea_cuda.so", fix);
  return *plugin.function<const Runtime*()>("fovea_cuda_runtime")();
}

// As the library loads: LibTorch looks for its CUDA part only once, at whichever call first asks about a GPU.
[[maybe_unused]] const Runtime& opened_at_start = runtime();

}  // namespace

const Runtime& runtime() {
  static const Runtime& chosen = []() -> const Runtime& {
    try {
      return open_plugin();
    } catch (const RunError& error) {
      static const UnusableRuntime unusable({error.what(), error.hint()});
      return unusable;
    }
  }();
  return chosen;
}

}  // namespace fovea::cuda
