#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>
#include <torch/nn/modules/conv.h>

#include <fovea/core/ops/convolution.h>
#include <fovea/core/train/train_step.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

using Convolve = std::function<at::Tensor(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias)>;

/// The output and all gradients.
TensorMap results_of(const Convolve& convolve, std::array<at::Tensor, 3> leaves, at::ScalarType type) {
  for (at::Tensor& leaf : leaves) leaf = leaf.detach().to(type).requires_grad_();
  const at::Tensor output = convolve(leaves[0], leaves[1], leaves[2]);
  (output.square().sum() / 2).backward();
  return {{"output", output}, {"input", leaves[0].grad()}, {"weight", leaves[1].grad()}, {"bias", leaves[2].grad()}};
}

// oneDNN takes no doubles, so the reference shares no kernel with the layer.
void expect_results_of_double(const ConvShape& shape, at::MemoryFormat layout) {
  Conv2d layer(shape);
  const std::array leaves{(at::randn({16, shape.in, 16, 18}) + 0.5).contiguous(layout), layer.weight.contiguous(layout),
                          at::randn({shape.out})};
  const Convolve by_layer = [&](const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
    layer.weight = weight;
    layer.bias = bias;
    return layer.forward(input);
  };
  const Convolve by_operator = [&](const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
    return at::conv2d(input, weight, bias, shape.stride, shape.kernel / 2);
  };
  const TensorMap expected = results_of(by_operator, leaves, at::kDouble);
  for (const int threads : {1, 2}) {
    at::set_num_threads(threads);
    EXPECT_LT(distance(results_of(by_layer, leaves, at::kFloat), expected), 1e-4)
        << shape.in << " to " << shape.out << " channels, kernel " << shape.kernel << ", stride " << shape.stride
        << ", " << layout << ", " << threads << " threads";
  }
}

TEST(NarrowConvolutions, EqualDoubleAtEveryWidthStrideAndLayout) {
  torch::manual_seed(0);
  const auto restore = c10::make_scope_exit([threads = at::get_num_threads()] { at::set_num_threads(threads); });
  for (int64_t in = 1; in <= 17; ++in) {
    for (const int64_t kernel : {1, 3}) {
      for (const int64_t stride : {1, 2, 3}) {
        for (const auto layout : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast})
          expect_results_of_double({in, 18 - in, kernel, stride}, layout);
      }
    }
  }
}

/// Its loss leaves the convolutions out, so that the backward pass does not meet the fault.
class WithForeignLayer : public Model {
 public:
  NamedTensors losses(const Batch& batch) override {
    own_->forward(batch.images);
    foreign_->forward(batch.images);
    return {{"loss", foreign_->weight.sum()}};
  }
  NamedTensors predict(const at::Tensor&) override { return {}; }

 private:
  std::shared_ptr<Conv2d> own_ = register_module("own", std::make_shared<Conv2d>(ConvShape{3, 8, 1, 2}));
  torch::nn::Conv2d foreign_ =
      register_module("foreign", torch::nn::Conv2d(torch::nn::Conv2dOptions(3, 8, 1).stride(2)));
};

TEST(NarrowConvolutions, AUsersOwnLayerIsWarnedOfOnce) {
  for (const bool channels_last : {true, false}) {
    const LogCapture log;
    WithForeignLayer model;
    Communicator alone;
    TrainStep step(model, {.channels_last = channels_last}, at::kCPU, alone, 0);
    for (int index = 0; index < 2; ++index) step.run([] { return Batch{at::ones({2, 3, 8, 8})}; }, index, 1);
    EXPECT_EQ(std::ranges::count(log.text(), '\n'), channels_last ? 1 : 0) << log.text();
    if (channels_last) EXPECT_MENTIONS(log.text(), "'foreign.weight' is 1x1 with a stride and 3 channels");
  }
}

}  // namespace
}  // namespace fovea::test
