#pragma once

#include <c10/core/Stream.h>

namespace fovea::libtorch {

c10::Stream current_stream(c10::Device device);
c10::Stream stream_from_pool(c10::Device device);

/// Of the CUDA runtime that LibTorch has loaded, as 13000 for 13.0.
int cuda_runtime_version();

/// As LibTorch's own allocator takes and frees host memory.
void* allocate_on_host(size_t bytes);
void free_on_host(void* block);

}  // namespace fovea::libtorch
