#include <ATen/Parallel.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/base/random.h>
#include <fovea/core/cpu/depthwise.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/cpu/host_allocator.h>
#include <fovea/core/cpu/winograd.h>
#include <fovea/core/device/precision.h>
#include <fovea/core/ops/batch_norm.h>
#include <fovea/core/ops/convolution.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {

namespace {

// CTest runs these again for each lower ATEN_CPU_CAPABILITY.

at::Tensor random_map(at::IntArrayRef sizes) { return cpu::dense(at::randn(sizes, at::kDouble)); }

/// Fovea's kernels, in double and FP32 and on one thread and three, against LibTorch's operators in double: the output,
/// every gradient and the buffers.
void expect_plain_results(torch::nn::Module& module, const std::vector<at::Tensor>& inputs,
                          const std::function<at::Tensor(const std::vector<at::Tensor>&)>& run,
                          const std::string& kernel) {
  module.to(at::kDouble);
  for (const auto& entry : weights_of(module))
    entry.second.detach().uniform_(0.5, 1.5).sub_(entry.second.dim() > 1 ? 1 : 0);
  const TensorMap start = copies_on_cpu(weights_of(module));
  const auto results = [&](at::ScalarType type, bool plain) {
    const ExecutionScope scope({.plain_operators = plain});
    module.zero_grad();
    module.to(type);
    copy_tensors(start, weights_of(module), "the start");
    std::vector<at::Tensor> leaves;
    for (const at::Tensor& input : inputs) leaves.push_back(input.to(type, false, /*copy=*/true).requires_grad_());
    const at::Tensor output = run(leaves);
    EXPECT_EQ(mentions(output.grad_fn()->name(), kernel), !plain) << output.grad_fn()->name();
    output.backward(at::arange(output.numel(), at::kDouble).sin().add(0.1).view(output.sizes()).to(type));
    TensorMap all{{"output", output}};
    for (const at::Tensor& leaf : leaves) all[fmt::format("input {}", all.size())] = leaf.grad();
    for (const auto& [name, tensor] : weights_of(module)) all[name] = tensor.requires_grad() ? tensor.grad() : tensor;
    return copies_on_cpu(all);
  };
  const TensorMap expected = results(at::kDouble, true);
  const int threads = at::get_num_threads();
  for (const int count : {1, 3}) {
    at::set_num_threads(count);
    EXPECT_LT(distance(results(at::kDouble, false), expected), 1e-12);
    EXPECT_LT(distance(results(at::kFloat, false), expected), 1e-5);
  }
  at::set_num_threads(threads);
}

TEST(CpuKernels, BatchNormEqualsThePlainOperators) {
  torch::manual_seed(0);
  for (const Activation activation : {Activation::none, Activation::relu, Activation::relu6, Activation::hardswish}) {
    for (const int mode : {0, 1, 2}) {
      BatchNorm norm(27, activation);  // lanes of 16, 8 and 1
      if (mode == 1) norm.eval();
      if (mode == 2) norm.freeze();
      const std::vector inputs{random_map({3, 27, 21, 35}) * 3 + 1, random_map({3, 27, 21, 35}) * 3};
      expect_plain_results(norm, {inputs[0]}, [&](const auto& maps) { return norm.forward(maps[0]); }, "Normalize");
      expect_plain_results(
          norm, inputs, [&](const auto& maps) { return norm.forward_with_residual(maps[0], maps[1]); }, "Normalize");
    }
  }
}

TEST(CpuKernels, BatchNormKeepsItsPrecisionFarFromZeroAndLetsNanThrough) {
  BatchNorm norm(8, Activation::relu);
  norm.momentum = 1;
  const at::Tensor map = (random_map({4, 8, 50, 50}) + 1000).to(at::kFloat);
  norm.forward(map);
  EXPECT_LT(distance({{"", norm.running_var}}, {{"", map.to(at::kDouble).var({0, 2, 3})}}), 1e-6);
  map[0][0][0][0] = NAN;
  norm.eval();
  EXPECT_EQ(norm.forward(map).isnan().sum().item<int64_t>(), 1);
}

TEST(Arena, NeverOverlapsBlocksAndReusesJoinedGaps) {
  cpu::Arena arena(64 << 20);
  Random random(Stream::synthetic, {});
  std::map<char*, size_t> blocks;
  for (int turn = 0; turn < 5000; ++turn) {
    if (blocks.size() == 40) arena.give_back(blocks.extract(std::next(blocks.begin(), random.integer(0, 39))).key());
    const auto bytes = static_cast<size_t>(random.integer(1, 200'000));
    char* start = static_cast<char*>(arena.take(bytes));
    start[0] = start[bytes - 1] = 1;
    const auto block = blocks.emplace(start, bytes).first;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % 64, 0U);
    EXPECT_TRUE(block == blocks.begin() || std::prev(block)->first + std::prev(block)->second <= start);
    EXPECT_TRUE(std::next(block) == blocks.end() || start + bytes <= std::next(block)->first);
  }
  const size_t extent = arena.extent();
  EXPECT_LE(extent, size_t{8} << 20);
  for (const auto& block : blocks) arena.give_back(block.first);
  EXPECT_TRUE(arena.take(extent - 1024) != nullptr);
  EXPECT_EQ(arena.extent(), extent);
  EXPECT_TRUE(arena.take(63 << 20) == nullptr);
}

TEST(CpuKernels, DepthwiseEqualsThePlainOperator) {
  for (const int64_t side : {3, 5}) {
    for (const int64_t stride : {1, 2}) {
      for (const auto& sizes : {std::array<int64_t, 4>{2, 59, 9, 12}, {3, 16, 1, 2}}) {
        Conv2d layer({sizes[1], sizes[1], side, stride, sizes[1], /*bias=*/sizes[0] == 2});
        expect_plain_results(
            layer, {random_map(sizes)}, [&](const auto& maps) { return layer.forward(maps[0]); }, "Depthwise");
      }
    }
  }
}

// Both sum in FP32, in different orders, so a few values round to the neighbouring one.
TEST(CpuKernels, HalfPrecisionConvolutionsEqualThePlainOperator) {
  torch::manual_seed(0);
  for (const auto& [precision, rounding] : {std::pair(Precision::bf16, 0x1p-8), {Precision::fp16, 0x1p-11}}) {
    Conv2d layer({.in = 8, .out = 12, .kernel = 3, .stride = 2, .bias = true});
    const at::Tensor map = random_map({2, 8, 9, 9}).to(at::kFloat).requires_grad_();
    const auto results = [&](bool plain) {
      const ExecutionScope scope({.plain_operators = plain});
      const AutocastScope mixed(at::kCPU, precision);
      const at::Tensor output = layer.forward(map);
      EXPECT_TRUE(at::isReducedFloatingType(output.scalar_type()));
      const auto gradients = torch::autograd::grad({output}, {map, layer.weight, layer.bias}, {output.detach()});
      return TensorMap{{"output", output}, {"input", gradients[0]}, {"weight", gradients[1]}, {"bias", gradients[2]}};
    };
    EXPECT_LT(distance(results(false), results(true)), 2 * rounding) << name_of(precision);
  }
}

TEST(CpuKernels, WinogradEqualsThePlainOperator) {
  for (const auto& [in, out] : {std::array<int64_t, 2>{64, 128}, {192, 64}}) {
    Conv2d layer({.in = in, .out = out, .kernel = 3, .bias = in == 64});
    if (in == 64) place_weights(layer, at::kCPU, at::MemoryFormat::ChannelsLast);
    expect_plain_results(
        layer, {random_map({5, in, 14, 25})}, [&](const auto& maps) { return layer.forward(maps[0]); }, "Winograd");
  }
}

}  // namespace

}  // namespace fovea::test
