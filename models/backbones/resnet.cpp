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

  /// A block's input, for its branch and for its shortcut.
  using Inputs = std::array<at::Tensor, 2>;

  at::Tensor forward(const at::Tensor& input) override { return forward_last({input, input}); }

  Inputs forward_to_next_block(const Inputs& inputs) {
    const at::Tensor map = branch(inputs[0]);
    return norms_.back()->forward_for_two(map, shortcut(inputs[1]));
  }

  at::Tensor forward_last(const Inputs& inputs) {
    const at::Tensor map = branch(inputs[0]);
    return norms_.back()->forward_with_residual(map, shortcut(inputs[1]));
  }

 private:
  /// Up to its last norm.
  at::Tensor branch(const at::Tensor& input) {
    at::Tensor map = convolutions_[0]->forward(input);
    for (size_t index = 1; index < convolutions_.size(); ++index) {
      map = convolutions_[index]->forward(norms_[index - 1]->forward(map));
    }
    return map;
  }

  at::Tensor shortcut(const at::Tensor& input) { return shortcut_ ? shortcut_->forward(input) : input; }

  std::vector<std::shared_ptr<Conv2d>> convolutions_;
  std::vector<std::shared_ptr<BatchNorm>> norms_;
  std::shared_ptr<ConvNorm> shortcut_;
};

class ResidualStage : public Sequence {
 public:
  void add_block(const std::vector<ConvShape>& shapes) { blocks_.push_back(append<ResidualBlock>(shapes)); }

  at::Tensor forward(const at::Tensor& input) override {
    ResidualBlock::Inputs inputs{input, input};
    for (const auto& block : std::span(blocks_).first(blocks_.size() - 1))
      inputs = block->forward_to_next_block(inputs);
    return blocks_.back()->forward_last(inputs);
  }

 private:
  std::vector<std::shared_ptr<ResidualBlock>> blocks_;
};

std::vector<ConvShape> block_shapes(ResidualKind kind, int64_t in, int64_t width, int64_t stride) {
  if (kind == ResidualKind::basic)
    return {{.in = in, .out = width, .kernel = 3, .stride = stride}, {.in = width, .out = width, .kernel = 3}};
  return {{.in = in, .out = width, .kernel = 1},
          {.in = width, .out = width, .kernel = 3, .stride = stride},
          {.in = width, .out = 4 * width, .kernel = 1}};
}

void name_as_transformers(Naming& naming, size_t stage, int block, size_t convolutions) {
  const std::string own = fmt::format("layer{}.{}", stage + 1, block);
  const std::string theirs = fmt::format("encoder.stages.{}.layers.{}", stage, block);
  for (size_t index = 0; index < convolutions; ++index) {
    naming.renames.push_back(
        {fmt::format("{}.conv{}", own, index + 1), fmt::format("{}.layer.{}.convolution", theirs, index)});
    naming.renames.push_back(
        {fmt::format("{}.bn{}", own, index + 1), fmt::format("{}.layer.{}.normalization", theirs, index)});
  }
  naming.renames.push_back({own + ".downsample.0", theirs + ".shortcut.convolution"});
  naming.renames.push_back({own + ".downsample.1", theirs + ".shortcut.normalization"});
}

}  // namespace

ResNet::ResNet(ResidualKind kind, const std::array<int, 4>& depths) {
  namings_ = {
      {"Hugging Face", {{"conv1", "embedder.embedder.convolution"}, {"bn1", "embedder.embedder.normalization"}}}};
  int64_t channels = 64;
  add_to_stages(
      register_module("conv1", std::make_shared<Conv2d>(ConvShape{.in = 3, .out = channels, .kernel = 7, .stride = 2})),
      {channels, 2});
  add_to_stages(register_module("bn1", std::make_shared<BatchNorm>(channels, Activation::relu)), {channels, 2});
  add_to_stages(register_module("maxpool", std::make_shared<MaxPool>(3, 2)), {channels, 4});
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    const auto blocks = register_module(fmt::format("layer{}", stage + 1), std::make_shared<ResidualStage>());
    for (int block = 0; block < depths[stage]; ++block) {
      const auto shapes = block_shapes(kind, channels, int64_t{64} << stage, stage > 0 && block == 0 ? 2 : 1);
      blocks->add_block(shapes);
      name_as_transformers(namings_[0], stage, block, shapes.size());
      channels = shapes.back().out;
    }
    add_to_stages(blocks, {channels, int64_t{4} << stage});
  }
  classifier_.aliases = {{"output", "fc"}, {"output", "classifier.1"}};
}

}  // namespace fovea
