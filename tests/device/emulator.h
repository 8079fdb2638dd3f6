#pragma once

#include <map>
#include <string>

#include <fovea/core/device/kernel_call.h>

namespace fovea::test {

/// What a kernel's loads and stores came to, for the operands that are each at least a tenth of its bytes.
struct MemoryTraffic {
  double declared_bytes = 0;  ///< by its KernelCall, which is what the trace counts
  double accessed_bytes = 0;
  double wide_bytes = 0;    ///< of those, in accesses of 8 bytes or more
  double useful_bytes = 0;  ///< what its warps asked for, with a byte that several threads want counted once
  double sector_bytes = 0;  ///< what a GPU would fetch for that, in sectors of 32 bytes
};

/// Runs a launch on this thread, block by block, with a block's threads taking turns between barriers.
///
/// It throws where a GPU would fail or give anything: for a barrier or a shuffle that only some threads reach, and for
/// an access that is misaligned or outside what the launch declared. Shared memory starts as NaN, and the order of the
/// threads alternates from block to block, so that a missing barrier changes the result.
void emulate(const KernelLaunch& launch, MemoryTraffic* traffic = nullptr);

/// While one lives, Fovea's own kernels are emulated for tensors on `device`, whose memory must be the host's.
class EmulatedGpu : public GpuStandIn {
 public:
  explicit EmulatedGpu(at::Device device) : device_(device), before_(set_gpu_stand_in(this)) {}
  ~EmulatedGpu() override { set_gpu_stand_in(before_); }
  EmulatedGpu(const EmulatedGpu&) = delete;
  EmulatedGpu& operator=(const EmulatedGpu&) = delete;

  bool stands_for(at::Device device) const override { return device.type() == device_.type(); }
  void run(const KernelLaunch& launch) override { emulate(launch); }

 private:
  at::Device device_;
  GpuStandIn* before_;
};

}  // namespace fovea::test
