#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include <torch/nn/module.h>

#include <fovea/core/base/execution_mode.h>

namespace fovea {

/// While one lives inside an AutocastScope, this thread's layers take their weights' half-precision copies from it.
///
/// Autocast casts each weight, and each gradient back, with a kernel of its own. This casts them in groups, each when
/// its first member is asked for. So a group's gradients also arrive as soon as its layers are done, and the ranks can
/// average them during the rest of the backward pass.
class HalfWeights {
 public:
  /// `weights` are in about the order of their use.
  explicit HalfWeights(const std::vector<at::Tensor>& weights);

  /// `weight` itself where it is no member, or has changed since its group was cast.
  at::Tensor copy_of(const at::Tensor& weight);

 private:
  struct Member {
    size_t group = 0;
    at::Tensor copy;
    int64_t version = 0;
  };

  std::optional<at::ScalarType> type_;
  std::vector<std::vector<at::Tensor>> groups_;
  std::unordered_map<const void*, Member> members_;
  ExecutionScope scope_;
};

/// What a convolution or a matrix product should be given for `weight`, which may be undefined.
at::Tensor for_products(const at::Tensor& weight);

/// Those of the Conv2d and Linear layers in `module` that go through `for_products`.
std::vector<at::Tensor> product_weights_of(torch::nn::Module& module);

}  // namespace fovea
