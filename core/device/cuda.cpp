#include <fovea/core/base/error.h>
#include <fovea/core/device/cuda.h>

namespace fovea::cuda {

std::unique_ptr<DeviceRecorder> Runtime::make_graph_recorder(at::Device) const {
  throw InputError("CUDA graphs need CUDA, but " + absence().cause, absence().mend);
}

c10::intrusive_ptr<c10d::Backend> Runtime::make_nccl_backend(const c10::intrusive_ptr<c10d::Store>&, int, int,
                                                             std::chrono::milliseconds) const {
  throw InputError("NCCL needs CUDA, but " + absence().cause, absence().mend);
}

}  // namespace fovea::cuda
