#pragma once

// A .cu file includes this, and instantiates the launchers for its kernels.

#include <stdexcept>
#include <string>

#include <cuda_runtime.h>

#include <fovea/core/kernels/portable.h>

namespace fovea::kernels {

inline constexpr int threads_per_block = 256;
inline constexpr int64_t max_blocks = 1 << 20;

struct BlockBarrier {
  FOVEA_PORTABLE void operator()() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }
};

template <class Kernel>
__global__ void run_each(const Kernel kernel, int64_t count) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count; index += step) kernel(index);
}

template <class Kernel>
__global__ void run_blocks(const Kernel kernel) {
  kernel(blockIdx.x, threadIdx.x, blockDim.x, BlockBarrier());
}

inline void check_launch() {
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("a CUDA kernel did not start: ") + cudaGetErrorString(status));
}

template <class Kernel>
void launch_each(const Kernel& kernel, int64_t count, void* stream) {
  const auto blocks = static_cast<unsigned>(lesser((count + threads_per_block - 1) / threads_per_block, max_blocks));
  run_each<<<blocks, threads_per_block, 0, static_cast<cudaStream_t>(stream)>>>(kernel, count);
  check_launch();
}

template <class Kernel>
void launch_blocks(const Kernel& kernel, int64_t count, void* stream) {
  run_blocks<<<static_cast<unsigned>(count), 2 * threads_per_block, 0, static_cast<cudaStream_t>(stream)>>>(kernel);
  check_launch();
}

}  // namespace fovea::kernels
