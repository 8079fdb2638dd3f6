#pragma once

#include <optional>
#include <vector>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/device/precision.h>
#include <fovea/core/distributed/communicator.h>

namespace fovea::fused {

/// Which fused kernels a job uses.
struct KernelChoice {
  bool fuses = true;                ///< otherwise the CPU's own kernels are off too
  std::optional<KernelSet> on_gpu;  ///< unset on a device that has none

  /// For an ExecutionScope, which this must outlive.
  ExecutionMode mode() const { return {.plain_operators = !fuses, .fused_kernels = on_gpu ? &*on_gpu : nullptr}; }
};

/// Takes the kernels that agree with their twins and are faster on every rank's GPU, and logs why any other is left
/// out. A kind of GPU is checked when it is first met. A resumed run gives those that it has used as `kept`, which then
/// replaces the timing. It is a collective.
KernelChoice choose_kernels(at::Device device, Precision precision, Communicator& ranks,
                            const std::optional<std::vector<std::string>>& kept = std::nullopt);

}  // namespace fovea::fused
