#include <fovea/core/device/cuda_facts.h>
#include <fovea/core/device/precision.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

CudaFacts working_gpu() {
  return {CudaBuild{13000, {75, 80, 90}, {90}},
          {.installed = true, .version = 13000, .gpus = {{"A10", 86, size_t{24} << 30}}}};
}

TEST(DeviceChoice, EachObstacleIsNamedForCudaAndForAuto) {
  const std::vector<std::pair<std::function<void(CudaFacts&)>, std::string>> cases{
      {[](CudaFacts& facts) { facts.build.reset(); }, "this is a CPU build, though there is a A10"},
      {[](CudaFacts& facts) { facts.driver = {}; }, "there is no NVIDIA driver"},
      {[](CudaFacts& facts) { facts.driver.version = 12040; },
       "too old: it runs CUDA 12.4, and this build needs CUDA 13"},
      {[](CudaFacts& facts) { facts.driver.init_error = 803; }, "does not match its kernel module"},
      {[](CudaFacts& facts) { facts.driver.gpus[0].capability = 70; }, "(A10, sm_70) is not in this build"},
      {[](CudaFacts& facts) { facts.driver.init_error = 100; }, "no GPU is visible"},
      {[](CudaFacts& facts) { facts = {facts.build, {.installed = true, .version = 13000}, ""}; },
       "CUDA_VISIBLE_DEVICES is ''"}};
  for (const auto& [spoil, cause] : cases) {
    CudaFacts facts = working_gpu();
    spoil(facts);
    EXPECT_FAILS(InputError, choose_device(DeviceChoice::cuda, 0, facts), cause);
    const ChosenDevice chosen = choose_device(DeviceChoice::automatic, 0, facts);
    EXPECT_TRUE(chosen.device.is_cpu());
    EXPECT_MENTIONS(chosen.description, cause);
    facts.allocation = "SLURM_JOB_GPUS=0";
    EXPECT_FAILS(InputError, choose_device(DeviceChoice::automatic, 0, facts), "gave this job GPUs (SLURM_JOB_GPUS=0)");
    EXPECT_TRUE(choose_device(DeviceChoice::cpu, 0, facts).device.is_cpu());
  }
}

TEST(DeviceChoice, TakesLaterMinorVersionsAndCardsThatPtxServes) {
  CudaFacts facts = working_gpu();
  facts.build.value().runtime_version = 13020;
  EXPECT_TRUE(choose_device(DeviceChoice::automatic, 0, facts).device.is_cuda());
  facts.driver.gpus[0].capability = 120;
  EXPECT_TRUE(choose_device(DeviceChoice::cuda, 0, facts).device.is_cuda());
}

TEST(DeviceChoice, ARankWithoutAGpuDoesNotFallBackBesideOthers) {
  EXPECT_FAILS(InputError, choose_device(DeviceChoice::automatic, 1, working_gpu()), "GPU 1 is asked for");
}

TEST(DeviceChoice, SeesASchedulersAllocation) {
  const ScopedVariable job("PBS_JOBID", "7");
  const ScopedVariable visible("CUDA_VISIBLE_DEVICES", "0");
  EXPECT_EQ(find_cuda_facts().allocation.value(), "CUDA_VISIBLE_DEVICES=0");
}

TEST(Precision, FollowsTheCard) {
  const auto on = [](int capability) { return ChosenDevice{at::kCUDA, capability}; };
  EXPECT_TRUE(choose_precision(Precision::automatic, {}) == Precision::fp32);
  EXPECT_TRUE(choose_precision(Precision::automatic, on(61)) == Precision::fp32);
  EXPECT_TRUE(choose_precision(Precision::automatic, on(75)) == Precision::fp16);
  EXPECT_TRUE(choose_precision(Precision::automatic, on(86)) == Precision::bf16);
  EXPECT_FAILS(InputError, choose_precision(Precision::bf16, on(75)), "(sm_75) lacks");
}

TEST(Precision, ScopesPutEverythingBack) {
  const at::Tensor square = at::ones({2, 2});
  {
    const AutocastScope mixed(at::kCPU, Precision::bf16);
    const GpuSettingsScope settings(/*tf32=*/true, /*cudnn_autotune=*/true);
    EXPECT_EQ(square.mm(square).scalar_type(), at::kBFloat16);
    EXPECT_TRUE(at::globalContext().benchmarkCuDNN());
    EXPECT_TRUE(at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL) ==
                at::Float32Precision::TF32);
  }
  EXPECT_EQ(square.mm(square).scalar_type(), at::kFloat);
  EXPECT_FALSE(at::globalContext().benchmarkCuDNN());
}

}  // namespace
}  // namespace fovea::test
