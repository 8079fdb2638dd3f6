#include <fmt/format.h>

#include <fovea/core/ops/batch_norm.h>
#include <fovea/models/backbones/resnet.h>

namespace fovea {
namespace {

class ResidualBlock : public Layer {
 public:
  explicit ResidualBlock(const std::vector<ConvShape>& shapes) {
    int64_t stride = 1;
    for (const ConvShape& shape : shapes) {
      const size_t number = convolutions_.size() + 1;
      convolutions_.push_back(child<Conv2d>(fmt::format("conv{}", number), shape));
      norms_.push_back(child<BatchNorm>(fmt::format("bn{}", number), shape.out, Activation::relu));
      stride *= shape.stride;
    }
    const ConvShape shortcut{.in = shapes.front().in, .out = shapes.back().out, .stride = stride};
    if (stride != 1 || shortcut.in != shortcut.out)
      shortcut_ = child<ConvNorm>("downsample", shortcut, Activation::none);
  }

  at::Tensor forward(const at::Tensor& input) override {
    at::Tensor map = convolutions_[0]->forward(input);
    for (size_t index = 1; index < convolutions_.size(); ++index) {
      map = convolutions_[index]->forward(norms_[index - 1]->forward(map));
    }
    return norms_.back()->forward_with_residual(map, shortcut_ ? shortcut_->forward(input) : input);
  }

 private:
  std::vector<std::shared_ptr<Conv2d>> convolutions_;
  std::vector<std::shared_ptr<BatchNorm>> norms_;
  std::shared_ptr<ConvNorm> shortcut_;
};

std::vector<ConvShape> block_shapes(ResidualKind kind, int64_t in, int64_t width, int64_t stride) {
  if (kind == ResidualKind::basic)
    return {{.in = in, .out = width, .kernel = 3, .stride = stride}, {.in = width, .out = width, .kernel = 3}};
  return {{.in = in, .out = width, .kernel = 1},
          {.in = width, .out = width, .kernel = 3, .stride = stride},
          {.in = width, .out = 4 * width, .kernel = 1}};
}

}  // namespace

ResNet::ResNet(ResidualKind kind, const std::array<int, 4>& depths) {
  int64_t channels = 64;
  add_to_stages(
      register_module("conv1", std::make_shared<Conv2d>(ConvShape{.in = 3, .out = channels, .kernel = 7, .stride = 2})),
      {channels, 2});
  add_to_stages(register_module("bn1", std::make_shared<BatchNorm>(channels, Activation::relu)), {channels, 2});
  add_to_stages(register_module("maxpool", std::make_shared<MaxPool>(3, 2)), {channels, 4});
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    const auto blocks = register_module(fmt::format("layer{}", stage + 1), std::make_shared<Sequence>());
    for (int block = 0; block < depths[stage]; ++block) {
      const auto shapes = block_shapes(kind, channels, int64_t{64} << stage, stage > 0 && block == 0 ? 2 : 1);
      blocks->append<ResidualBlock>(shapes);
      channels = shapes.back().out;
    }
    add_to_stages(blocks, {channels, int64_t{4} << stage});
  }
  classifier_.aliases = {{"output", "fc"}};
}

}  // namespace fovea
