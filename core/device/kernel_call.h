#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <ATen/ATen.h>

#include <fovea/core/device/cuda.h>
#include <fovea/core/device/torch_threads.h>
#include <fovea/core/kernels/portable.h>

namespace fovea {

/// A tensor that a kernel was given, with the passes that it makes over it.
struct KernelOperand {
  at::Tensor tensor;
  int reads = 0;
  int writes = 0;
};

/// A launch as the host can run it.
struct KernelLaunch {
  std::string name;
  std::vector<KernelOperand> operands;
  int64_t blocks = 0;
  /// Of each block. Unset, the threads never wait for each other.
  std::optional<size_t> shared_bytes;
  std::function<void(const kernels::Block&, void* shared)> thread;
};

/// Takes a GPU's place for Fovea's own kernels. The tests have one that emulates them, and one that counts their bytes.
class GpuStandIn {
 public:
  virtual ~GpuStandIn() = default;
  virtual bool stands_for(at::Device device) const = 0;
  virtual void run(const KernelLaunch& launch) = 0;
  /// The kind of GPU that it claims to be. Without one, no fused kernel is checked on it.
  virtual std::optional<std::string> kind() const { return std::nullopt; }
  /// What it claims that `work` takes.
  virtual double seconds_for(const std::function<void()>& /*work*/) { return 0; }
};

/// Sets the stand-in of the whole process, or none for null, and returns the one before.
GpuStandIn* set_gpu_stand_in(GpuStandIn* stand_in);
/// Null where none stands for `device`.
GpuStandIn* gpu_stand_in_for(at::Device device);

/// Whether `device` is a GPU that this build has kernels for, or has a stand-in.
bool runs_gpu_kernels(at::Device device);

/// One launch of a portable kernel. The kernel gets its pointers from here, so all its memory traffic is declared.
class KernelCall {
 public:
  KernelCall(const char* name, at::Device device) : name_(name), device_(device) {}

  /// Each gives null for an undefined tensor, and keeps a defined one alive.
  template <class Element>
  const Element* reads(const at::Tensor& tensor) {
    return static_cast<const Element*>(add({.tensor = tensor, .reads = 1}, sizeof(Element)));
  }
  template <class Element>
  Element* writes(const at::Tensor& tensor) {
    return static_cast<Element*>(add({.tensor = tensor, .writes = 1}, sizeof(Element)));
  }
  template <class Element>
  Element* updates(const at::Tensor& tensor) {
    return static_cast<Element*>(add({.tensor = tensor, .reads = 1, .writes = 1}, sizeof(Element)));
  }

  /// Runs `kernel(index)` for each index below `count`.
  template <class Kernel>
  void run_each(const Kernel& kernel, int64_t count) {
    if (count == 0) return;
    if (GpuStandIn* stand_in = gpu_stand_in_for(device_)) {
      const auto thread = [kernel, count](const kernels::Block& block, void*) {
        const int64_t index = int64_t{block.index} * block.threads + block.thread;
        if (index < count) kernel(index);
      };
      const auto blocks = kernels::divided_up<int64_t>(count, kernels::threads_per_block);
      stand_in->run({.name = name_, .operands = operands_, .blocks = blocks, .thread = thread});
    } else if (device_.is_cpu()) {
      on_torch_threads(count, [&](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) kernel(index);
      });
    } else {
#ifdef FOVEA_CUDA_KERNELS
      const at::DeviceGuard on_device(device_);
      kernels::launch_each(kernel, count, cuda::runtime().current_stream());
#else
      fail_without_cuda_kernels();
#endif
    }
  }

  /// Runs `kernel(block, shared)` on every thread of `count` blocks. On the CPU, a block has a single thread.
  template <class Kernel>
  void run_blocks(const Kernel& kernel, int64_t count) {
    using Shared = Kernel::Shared;
    if (count == 0) return;
    if (GpuStandIn* stand_in = gpu_stand_in_for(device_)) {
      const auto thread = [kernel](const kernels::Block& block, void* shared) {
        kernel(block, *static_cast<Shared*>(shared));
      };
      stand_in->run(
          {.name = name_, .operands = operands_, .blocks = count, .shared_bytes = sizeof(Shared), .thread = thread});
    } else if (device_.is_cpu()) {
      run_blocks_of_one_thread(kernel, count);
    } else {
#ifdef FOVEA_CUDA_KERNELS
      const at::DeviceGuard on_device(device_);
      kernels::launch_blocks(kernel, count, cuda::runtime().current_stream());
#else
      fail_without_cuda_kernels();
#endif
    }
  }

 private:
  template <class Kernel>
  void run_blocks_of_one_thread(const Kernel& kernel, int64_t count) const {
    if constexpr (requires { Kernel::suits_one_thread; }) {
      on_torch_threads(count, [&](int64_t begin, int64_t end) {
        typename Kernel::Shared shared;
        for (auto index = static_cast<int>(begin); index < end; ++index)
          kernel({.index = index, .thread = 0, .threads = 1}, shared);
      });
    } else {
      TORCH_CHECK(false, name_, " needs a GPU");
    }
  }

  void* add(const KernelOperand& operand, size_t element_bytes);
  [[noreturn]] static void fail_without_cuda_kernels();

  const char* name_;
  at::Device device_;
  std::vector<KernelOperand> operands_;
};

}  // namespace fovea
