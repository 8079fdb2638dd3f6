#include <c10/cuda/CUDAFunctions.h>
#include <c10/util/ScopeExit.h>

#include <fovea/core/device/choice.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/device/cuda_facts.h>
#include <fovea/core/device/precision.h>
#include <fovea/tests/device/test_device.h>

namespace fovea::test {
namespace {

/// LibTorch can warn at every call that waits for a GPU, and hands the backward pass's warnings to its caller.
class WaitCounter : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override {
    waits += warning.msg().find("synchronizing CUDA operation") != std::string::npos ? 1 : 0;
  }
  int waits = 0;
};

class CudaTestDevice : public TestDevice {
 public:
  CudaTestDevice() { at::globalContext().setDeterministicCuDNN(true); }

  at::Device device() const override { return {at::kCUDA, 0}; }

  int count_waits(const std::function<void()>& work) override {
    WaitCounter counter;
    const c10::WarningUtils::WarningHandlerGuard listening(&counter);
    c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_WARN);
    const auto stop = c10::make_scope_exit(
        [] { c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_DISABLED); });
    work();
    return counter.waits;
  }

  std::unique_ptr<DeviceRecorder> make_recorder() override { return cuda::runtime().make_graph_recorder(device()); }
  double rerun_tolerance() const override { return 1e-3; }

 private:
  GpuSettingsScope exact_products_{/*tf32=*/false, /*cudnn_autotune=*/false};
};

}  // namespace

std::unique_ptr<TestDevice> make_cuda_test_device() {
  return gpu_obstacle(find_cuda_facts(), 0) ? nullptr : std::make_unique<CudaTestDevice>();
}

}  // namespace fovea::test
