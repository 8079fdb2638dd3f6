#include <fovea/core/base/shared_library.h>
#include <fovea/core/device/cuda.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

// As cuDNN does for attention. It needs no GPU, and shows the most under `ld.so --inhibit-cache`, which hides a
// toolkit.
TEST(Nvrtc, CompilesWithTheLibrariesThatPyTorchCameWith) {
  const std::optional<CudaBuild> build = cuda::runtime().build();
  if (!build || !exists(torch_library_folder() / "../../nvidia")) GTEST_SKIP() << "it is for PyTorch's CUDA wheels";
  const SharedLibrary nvrtc(fmt::format("libnvrtc.so.{}", build->runtime_version / 1000), "");
  const auto create = nvrtc.function<int(void**, const char*, const char*, int, void*, void*)>("nvrtcCreateProgram");
  const auto compile = nvrtc.function<int(void*, int, const char**)>("nvrtcCompileProgram");
  void* program = nullptr;
  ASSERT_EQ(create(&program, "__global__ void fill(float* x) { *x = expf(*x); }", "fill.cu", 0, nullptr, nullptr), 0);
  const char* architecture = "--gpu-architecture=sm_90";
  EXPECT_EQ(compile(program, 1, &architecture), 0);
  nvrtc.function<int(void**)>("nvrtcDestroyProgram")(&program);
}

}  // namespace
}  // namespace fovea::test
