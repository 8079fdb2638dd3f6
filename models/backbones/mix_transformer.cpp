#include <numeric>

#include <fovea/core/ops/convolution.h>
#include <fovea/core/ops/dropout.h>
#include <fovea/core/ops/layer_norm.h>
#include <fovea/models/backbones/mix_transformer.h>

// Inside a stage, tokens are [batch, height, width, channels]. That is a channels-last feature map seen another way, so
// convolutions and linear layers alternate without a copy.
namespace fovea {
namespace {

using experimental::LayerNorm;
using experimental::NormalizedStream;

constexpr double linear_deviation = 0.02;

at::Tensor as_map(const at::Tensor& tokens) { return tokens.permute({0, 3, 1, 2}); }
at::Tensor as_tokens(const at::Tensor& map) { return map.permute({0, 2, 3, 1}); }

struct StageShape {
  int64_t width;
  int64_t heads;
  int64_t reduction;  ///< of the keys' and values' grid, along each side
};

class ReducedAttention : public Layer {
 public:
  explicit ReducedAttention(const StageShape& shape) : heads_(shape.heads) {
    const auto linear = [&](const char* name) {
      return child<Linear>(name, shape.width, shape.width, linear_deviation);
    };
    if (shape.reduction > 1) {
      reduce_ = child<Conv2d>("reduce", ConvShape{.in = shape.width,
                                                  .out = shape.width,
                                                  .kernel = shape.reduction,
                                                  .stride = shape.reduction,
                                                  .groups = 1,
                                                  .bias = true});
      reduced_norm_ = child<LayerNorm>("reduced_norm", shape.width);
    }
    query_ = linear("query");
    key_ = linear("key");
    value_ = linear("value");
    output_ = linear("output");
  }

  at::Tensor forward(const at::Tensor& tokens) override {
    const at::Tensor context =
        reduce_ ? reduced_norm_->forward_for_products(as_tokens(reduce_->forward(as_map(tokens)))) : tokens;
    const at::Tensor attended = at::scaled_dot_product_attention(
        by_head(query_->forward(tokens)), by_head(key_->forward(context)), by_head(value_->forward(context)));
    return output_->forward(attended.transpose(1, 2).reshape({tokens.size(0), tokens.size(1), tokens.size(2), -1}));
  }

 private:
  /// [batch, heads, tokens, channels / heads].
  at::Tensor by_head(const at::Tensor& tokens) const {
    return tokens.reshape({tokens.size(0), -1, heads_, tokens.size(3) / heads_}).transpose(1, 2);
  }

  int64_t heads_;
  std::shared_ptr<Layer> reduce_;
  std::shared_ptr<LayerNorm> reduced_norm_;
  std::shared_ptr<Layer> query_;
  std::shared_ptr<Layer> key_;
  std::shared_ptr<Layer> value_;
  std::shared_ptr<Layer> output_;
};

/// The feed-forward part. Its zero-padded depthwise convolution is all that tells a token where it is.
class MixFeedForward : public Layer {
 public:
  explicit MixFeedForward(int64_t width)
      : expand_(child<Linear>("expand", width, 4 * width, linear_deviation)),
        depthwise_(child<Conv2d>(
            "depthwise",
            ConvShape{.in = 4 * width, .out = 4 * width, .kernel = 3, .stride = 1, .groups = 4 * width, .bias = true})),
        project_(child<Linear>("project", 4 * width, width, linear_deviation)) {}

  at::Tensor forward(const at::Tensor& tokens) override {
    const at::Tensor mixed = depthwise_->forward_activated(as_map(expand_->forward(tokens)), Activation::gelu);
    return project_->forward(as_tokens(mixed));
  }

 private:
  std::shared_ptr<Layer> expand_;
  std::shared_ptr<Conv2d> depthwise_;
  std::shared_ptr<Layer> project_;
};

class TransformerBlock : public Layer {
 public:
  TransformerBlock(const StageShape& shape, double drop_path)
      : first_norm_(child<LayerNorm>("norm1", shape.width)),
        attention_(child<ReducedAttention>("attention", shape)),
        second_norm_(child<LayerNorm>("norm2", shape.width)),
        feed_forward_(child<MixFeedForward>("mlp", shape.width)),
        drop_path_(child<Dropout>("drop_path", drop_path, Dropout::Unit::sample)) {}

  at::Tensor forward(const at::Tensor& tokens) override {
    const NormalizedStream attended = attend({tokens, first_norm_->forward_for_products(tokens)});
    return attended.stream + drop_path_->forward(feed_forward_->forward(attended.normalized));
  }

  /// The same, from this block's first norm to the one that follows the block, so that each sum is fused with a norm.
  NormalizedStream forward_between_norms(const NormalizedStream& input, LayerNorm& next_norm) {
    const NormalizedStream attended = attend(input);
    return add_branch(attended.stream, feed_forward_->forward(attended.normalized), next_norm);
  }

  LayerNorm& first_norm() const { return *first_norm_; }

 private:
  NormalizedStream attend(const NormalizedStream& input) {
    return add_branch(input.stream, attention_->forward(input.normalized), *second_norm_);
  }

  NormalizedStream add_branch(const at::Tensor& stream, const at::Tensor& branch, LayerNorm& norm) const {
    return norm.add_and_forward(stream, branch, drop_path_->draw_factors(branch));
  }

  std::shared_ptr<LayerNorm> first_norm_;
  std::shared_ptr<Layer> attention_;
  std::shared_ptr<LayerNorm> second_norm_;
  std::shared_ptr<Layer> feed_forward_;
  std::shared_ptr<Dropout> drop_path_;
};

class TransformerStage : public Layer {
 public:
  TransformerStage(const ConvShape& patches, const StageShape& shape, const std::vector<double>& drop_paths)
      : embed_(child<Conv2d>("embed", patches)),
        embed_norm_(child<LayerNorm>("embed_norm", shape.width)),
        sequence_(child<Sequence>("blocks")),
        norm_(child<LayerNorm>("norm", shape.width)) {
    for (const double drop_path : drop_paths) blocks_.push_back(sequence_->append<TransformerBlock>(shape, drop_path));
  }

  at::Tensor forward(const at::Tensor& map) override {
    const at::Tensor embedded = embed_norm_->forward(as_tokens(embed_->forward(map)));
    NormalizedStream tokens{embedded, blocks_[0]->first_norm().forward_for_products(embedded)};
    for (size_t index = 0; index < blocks_.size(); ++index) {
      LayerNorm& next_norm = index + 1 < blocks_.size() ? blocks_[index + 1]->first_norm() : *norm_;
      tokens = blocks_[index]->forward_between_norms(tokens, next_norm);
    }
    return as_map(tokens.normalized);
  }

 private:
  std::shared_ptr<Layer> embed_;
  std::shared_ptr<Layer> embed_norm_;
  std::shared_ptr<Sequence> sequence_;
  std::vector<std::shared_ptr<TransformerBlock>> blocks_;
  std::shared_ptr<LayerNorm> norm_;
};

}  // namespace

MixTransformer::MixTransformer(int variant, double drop_path) {
  constexpr std::array<std::array<int, 4>, 6> all_depths{
      {{2, 2, 2, 2}, {2, 2, 2, 2}, {3, 4, 6, 3}, {3, 4, 18, 3}, {3, 8, 27, 3}, {3, 6, 40, 3}}};
  constexpr std::array heads{1, 2, 5, 8};
  const std::array<int, 4>& depths = all_depths.at(variant);
  const int64_t head_width = variant == 0 ? 32 : 64;
  const int last_block = std::reduce(depths.begin(), depths.end()) - 1;

  const auto stages = register_module("stages", std::make_shared<Sequence>());
  int64_t channels = 3;
  int block = 0;
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    const StageShape shape{.width = heads[stage] * head_width, .heads = heads[stage], .reduction = int64_t{8} >> stage};
    const ConvShape patches{.in = channels,
                            .out = shape.width,
                            .kernel = stage == 0 ? 7 : 3,
                            .stride = stage == 0 ? 4 : 2,
                            .groups = 1,
                            .bias = true};
    std::vector<double> drop_paths(depths[stage]);
    for (double& rate : drop_paths) rate = drop_path * block++ / last_block;
    channels = shape.width;
    add_to_stages(stages->append<TransformerStage>(patches, shape, drop_paths), {channels, int64_t{4} << stage});
  }
  classifier_.aliases = {{"output", "classifier"}, {"output", "head"}};
  namings_ = mix_transformer_namings(depths);
}

}  // namespace fovea
