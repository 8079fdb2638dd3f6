#pragma once

// Kernels are structs of raw pointers whose code compiles for the host and for CUDA alike, so that tests without a GPU
// run the code that a GPU runs. CUDA's compiler sees nothing of LibTorch.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>

#ifdef __CUDACC__
#define FOVEA_PORTABLE __host__ __device__ __forceinline__
#else
#define FOVEA_PORTABLE inline
#endif

// An array stays in a GPU's registers only where every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define FOVEA_UNROLL _Pragma("unroll")
#else
#define FOVEA_UNROLL
#endif

namespace fovea::kernels {

inline constexpr int threads_per_block = 256;
inline constexpr int warp_size = 32;

template <class Number>
FOVEA_PORTABLE Number lesser(Number first, Number second) {
  return second < first ? second : first;
}

template <class Number>
FOVEA_PORTABLE Number greater(Number first, Number second) {
  return first < second ? second : first;
}

template <class Integer>
FOVEA_PORTABLE Integer divided_up(Integer count, Integer divisor) {
  return (count + divisor - 1) / divisor;
}

/// CUDA's compiler never merges this product with the next addition, so thresholds and ties fall alike in all kernels.
template <class Number>
FOVEA_PORTABLE Number rounded_product(Number first, Number second) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Number) == sizeof(float)) {
    return __fmul_rn(first, second);
  } else {
    return __dmul_rn(first, second);
  }
#else
  return first * second;
#endif
}

/// Stops a kernel that was given an index out of range. On a GPU, the next call that waits for it then fails.
FOVEA_PORTABLE void require(bool holds, const char* problem) {
  if (holds) return;
#ifdef __CUDA_ARCH__
  printf(problem);
  __trap();
#else
  throw std::out_of_range(problem);
#endif
}

/// What a GPU's hardware does for a kernel's thread. The tests have one, which runs a block's threads in turns.
class Emulator {
 public:
  virtual ~Emulator() = default;
  virtual void wait_for_block() = 0;
  /// The `value` of the thread whose number differs in the bits of `distance`.
  virtual float exchange_in_warp(float value, int distance) = 0;
  virtual void access(const void* memory, int bytes, bool writes) = 0;
};

/// Of this thread of the host. Without one, a block has a single thread.
Emulator*& current_emulator();

/// One thread's view of its block.
struct Block {
  int index;
  int thread;
  int threads;

  /// All the block's threads must call it.
  FOVEA_PORTABLE void wait_for_all() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#elif !defined(__CUDACC__)
    if (Emulator* emulator = current_emulator()) emulator->wait_for_block();
#endif
  }

  /// The sum over each group of `lanes` neighbouring threads, a power of two up to a warp. The whole warp must call it.
  FOVEA_PORTABLE float sum_over_lanes(float value, int lanes) const {
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
#ifdef __CUDA_ARCH__
      value += __shfl_xor_sync(0xFFFFFFFF, value, distance);
#elif !defined(__CUDACC__)
      value += current_emulator()->exchange_in_warp(value, distance);
#endif
    }
    return value;
  }
};

/// The `Shared` of a kernel whose blocks have no memory of their own.
struct NothingShared {};

/// Runs `kernel(index)` for each index below `count`, on the current CUDA device and the given cudaStream_t.
template <class Kernel>
void launch_each(const Kernel& kernel, int64_t count, void* stream);

/// Runs `kernel(block, shared)` on every thread of `count` blocks, each of which has a `Kernel::Shared`.
template <class Kernel>
void launch_blocks(const Kernel& kernel, int64_t count, void* stream);

}  // namespace fovea::kernels
