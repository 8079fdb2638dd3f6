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

// All that needs CUDA's headers. A CUDA build takes it from cuda/present.cpp, a CPU build from cuda/absent.cpp.
namespace fovea::cuda {

std::optional<CudaBuild> build();

/// The current device's cudaStream_t.
void* current_stream();

/// The most memory that LibTorch has held on the GPU so far, in bytes.
int64_t peak_memory(at::Device device);

/// Records CUDA graphs that share one memory pool.
std::unique_ptr<DeviceRecorder> make_graph_recorder(at::Device device);

c10::intrusive_ptr<c10d::Backend> make_nccl_backend(const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                                                    std::chrono::milliseconds timeout);

}  // namespace fovea::cuda
