#pragma once

#include <functional>
#include <memory>

#include <fovea/core/device/recording.h>

namespace fovea::test {

/// The accelerator that the device tests run on.
class TestDevice {
 public:
  virtual ~TestDevice() = default;

  virtual at::Device device() const = 0;
  /// How often `work` makes the host wait for the device.
  virtual int count_waits(const std::function<void()>& work) = 0;
  virtual std::unique_ptr<DeviceRecorder> make_recorder() = 0;
  /// The relative distance between two runs of the same steps that make the same choices. A GPU's sums have no fixed
  /// order.
  virtual double rerun_tolerance() const = 0;
};

/// A real GPU where there is one and the pretend GPU otherwise, unless FOVEA_TEST_DEVICE says "cuda" or "pretend".
TestDevice& gpu();

/// A real GPU where there is a usable one; null otherwise.
std::unique_ptr<TestDevice> make_cuda_test_device();

/// A PrivateUse1 device in host memory. It rejects what a GPU rejects: a CPU tensor among its own, a read of what
/// another stream may still be writing, and a wait inside a recording. At most one per process.
std::unique_ptr<TestDevice> make_pretend_gpu();

}  // namespace fovea::test
