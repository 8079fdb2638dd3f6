#include <fovea/core/base/error.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/device/cuda_facts.h>

namespace fovea::cuda {

std::optional<CudaBuild> build() { return std::nullopt; }

void* current_stream() { return nullptr; }

int64_t peak_memory(at::Device) { return 0; }

std::unique_ptr<DeviceRecorder> make_graph_recorder(at::Device) {
  throw InputError("CUDA graphs need a CUDA build", "build it with './run build cuda'");
}

c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const c10::intrusive_ptr<c10d::Store>&, int, int,
                                                    std::chrono::milliseconds) {
  throw InputError("NCCL needs a CUDA build", "build it with './run build cuda'");
}

}  // namespace fovea::cuda
