#pragma once

// A .cu file includes this, and instantiates the launchers for its kernels.

#include <stdexcept>
#include <string>

#include <cuda_runtime.h>

#include <fovea/core/kernels/portable.h>

#define FOVEA_RUNS_EACH(...) template void launch_each(const __VA_ARGS__&, int64_t, void*);
#define FOVEA_RUNS_BLOCKS(...) template void launch_blocks(const __VA_ARGS__&, int64_t, void*);

namespace fovea::kernels {

/// Without such a bound, ptxas spills a few registers to fit one more block on a multiprocessor.
inline constexpr int fewest_resident_blocks = 1;

template <class Kernel>
__global__ void __launch_bounds__(threads_per_block, fewest_resident_blocks)
    run_each(const Kernel kernel, int64_t count) {
  const int64_t index = int64_t{blockIdx.x} * threads_per_block + threadIdx.x;
  if (index < count) kernel(index);
}

template <class Kernel>
__global__ void __launch_bounds__(threads_per_block, fewest_resident_blocks) run_blocks(const Kernel kernel) {
  __shared__ typename Kernel::Shared shared;
  kernel(Block{static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x), threads_per_block}, shared);
}

inline void check_launch() {
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("a CUDA kernel did not start: ") + cudaGetErrorString(status));
}

template <class Kernel>
void launch_each(const Kernel& kernel, int64_t count, void* stream) {
  const auto blocks = static_cast<unsigned>(divided_up<int64_t>(count, threads_per_block));
  run_each<<<blocks, threads_per_block, 0, static_cast<cudaStream_t>(stream)>>>(kernel, count);
  check_launch();
}

template <class Kernel>
void launch_blocks(const Kernel& kernel, int64_t count, void* stream) {
  run_blocks<<<static_cast<unsigned>(count), threads_per_block, 0, static_cast<cudaStream_t>(stream)>>>(kernel);
  check_launch();
}

}  // namespace fovea::kernels
