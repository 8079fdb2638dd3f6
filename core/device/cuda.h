#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include <c10/util/intrusive_ptr.h>

#include <fovea/core/device/cuda_facts.h>
#include <fovea/core/device/recording.h>

namespace c10d {
class Backend;
class Store;
}  // namespace c10d

namespace fovea::cuda {

/// All that needs CUDA's headers. This base class is the runtime of a build without them.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::optional<CudaBuild> build() const { return std::nullopt; }
  /// Why there is no `build`.
  virtual GpuObstacle absence() const { return cpu_build(); }

  /// The current device's cudaStream_t.
  virtual void* current_stream() const { return nullptr; }

  /// The most memory that LibTorch has held on the GPU so far, in bytes.
  virtual int64_t peak_memory(at::Device) const { return 0; }
  /// Gives cached memory back to the driver, and starts `peak_memory` anew.
  virtual void forget_memory_use(at::Device) const {}

  /// Records CUDA graphs that share one memory pool.
  virtual std::unique_ptr<DeviceRecorder> make_graph_recorder(at::Device device) const;

  virtual c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                                                              int size, std::chrono::milliseconds timeout) const;
};

/// A CPU build takes it from cuda/absent.cpp, a CUDA build from cuda/present.cpp, and the wheel from cuda/plugin.cpp.
const Runtime& runtime();

}  // namespace fovea::cuda
