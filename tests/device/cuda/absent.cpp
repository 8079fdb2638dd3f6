#include <fovea/tests/device/test_device.h>

namespace fovea::test {

std::unique_ptr<TestDevice> make_cuda_test_device() { return nullptr; }

}  // namespace fovea::test
