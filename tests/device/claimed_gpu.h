#pragma once

#include <set>

#include <fovea/core/base/execution_mode.h>
#include <fovea/tests/device/emulator.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

/// Makes the CPU count as a kind of GPU with fused kernels, with a cache of verdicts of its own. Faults can be planted
/// in it.
class ClaimedGpu : public EmulatedGpu {
 public:
  ClaimedGpu() : EmulatedGpu(at::kCPU) {}

  std::optional<std::string> kind() const override { return name; }

  double seconds_for(const std::function<void()>&) override {
    const KernelSet& timed = *execution_mode().fused_kernels;
    return timed.empty() ? 2e-3 : timed.contains(slow_kernel) ? 3e-3 : 1e-3;
  }

  void run(const KernelLaunch& launch) override {
    emulate(launch);
    launched.insert(launch.name);
    if (launch.name != faulty_launch) return;
    const auto is_written = [](const KernelOperand& operand) { return operand.writes > 0; };
    fault(std::find_if(launch.operands.rbegin(), launch.operands.rend(), is_written)->tensor.detach());
  }

  Path cache() const { return cache_.path(); }

  std::string name = "an emulated card";
  std::string slow_kernel;
  std::string faulty_launch;
  /// Gets the launch's last output.
  std::function<void(const at::Tensor&)> fault = [](const at::Tensor& output) { output.mul_(1.001); };
  std::set<std::string> launched;

 private:
  TempFolder cache_;
  ScopedVariable cache_variable_{"FOVEA_CACHE", cache_.path().c_str()};
};

}  // namespace fovea::test
