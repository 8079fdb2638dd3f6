#pragma once

#include <functional>

#include <ATen/ATen.h>

#include <fovea/core/device/cuda.h>
#include <fovea/core/kernels/portable.h>

namespace fovea {

/// Calls `work(begin, end)` on parts of the indices below `count`, on LibTorch's threads.
void on_torch_threads(int64_t count, const std::function<void(int64_t, int64_t)>& work);

/// Throws RunError: this build has no CUDA kernels.
[[noreturn]] void fail_without_cuda_kernels();

/// Runs a portable kernel for each index below `count`, on `device`.
template <class Kernel>
void run_each(const Kernel& kernel, int64_t count, at::Device device) {
  if (count == 0) return;
  if (device.is_cpu()) {
    on_torch_threads(count, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) kernel(index);
    });
    return;
  }
#ifdef FOVEA_CUDA_KERNELS
  const at::DeviceGuard on_device(device);
  kernels::launch_each(kernel, count, cuda::runtime().current_stream());
#else
  fail_without_cuda_kernels();
#endif
}

/// The same for a kernel whose threads work together on each index. On the CPU, one thread does that alone.
template <class Kernel>
void run_blocks(const Kernel& kernel, int64_t count, at::Device device) {
  if (count == 0) return;
  if (device.is_cpu()) {
    on_torch_threads(count, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) kernel(index, 0, 1, [] {});
    });
    return;
  }
#ifdef FOVEA_CUDA_KERNELS
  const at::DeviceGuard on_device(device);
  kernels::launch_blocks(kernel, count, cuda::runtime().current_stream());
#else
  fail_without_cuda_kernels();
#endif
}

}  // namespace fovea
