#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/tests/device/test_device.h>

namespace fovea::test {

TestDevice& gpu() {
  static const std::unique_ptr<TestDevice> chosen = [] {
    auto real = environment_variable("FOVEA_TEST_DEVICE") == "pretend" ? nullptr : make_cuda_test_device();
    if (!real && environment_variable("FOVEA_TEST_DEVICE") == "cuda") throw RunError("there is no usable GPU");
    return real ? std::move(real) : make_pretend_gpu();
  }();
  return *chosen;
}

}  // namespace fovea::test
