#pragma once

// Kernels are structs of raw pointers whose arithmetic compiles for the host and for CUDA alike, so
// that tests without a GPU run the code that a GPU runs. They include nothing of LibTorch.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>

#ifdef __CUDACC__
#define FOVEA_PORTABLE __host__ __device__
#else
#define FOVEA_PORTABLE
#endif

namespace fovea::kernels {

template <class Number>
FOVEA_PORTABLE Number lesser(Number first, Number second) {
  return second < first ? second : first;
}

template <class Number>
FOVEA_PORTABLE Number greater(Number first, Number second) {
  return first < second ? second : first;
}

/// Stops a kernel that was given an index out of range. On a GPU, the next call that waits for it then fails.
FOVEA_PORTABLE inline void require(bool holds, const char* problem) {
  if (holds) return;
#ifdef __CUDA_ARCH__
  printf(problem);
  __trap();
#else
  throw std::out_of_range(problem);
#endif
}

/// Runs `kernel(index)` for each index below `count`, on the current CUDA device and the given cudaStream_t.
template <class Kernel>
void launch_each(const Kernel& kernel, int64_t count, void* stream);

/// Runs `kernel(index, thread, threads, barrier)` on a block of threads for each index below `count`.
template <class Kernel>
void launch_blocks(const Kernel& kernel, int64_t count, void* stream);

}  // namespace fovea::kernels
