#pragma once

#include <memory>
#include <string>
#include <vector>

#include <torch/nn/module.h>

namespace fovea {

/// A module of one tensor. Layers read their widths from their tensors, so that pruned weights need no new options.
class Layer : public torch::nn::Module {
 public:
  virtual at::Tensor forward(const at::Tensor& input) = 0;

 protected:
  /// Makes and registers a child.
  template <class Child, class... Args>
  std::shared_ptr<Child> child(const std::string& name, Args&&... args) {
    return register_module(name, std::make_shared<Child>(std::forward<Args>(args)...));
  }
};

/// Layers in a row, numbered from 0 as in PyTorch's Sequential.
class Sequence : public Layer {
 public:
  template <class Child, class... Args>
  std::shared_ptr<Child> append(Args&&... args) {
    auto layer = child<Child>(std::to_string(layers_.size()), std::forward<Args>(args)...);
    layers_.push_back(layer);
    return layer;
  }

  at::Tensor forward(const at::Tensor& input) override { return forward_part(input, 0, size()); }

  /// Through the layers from `begin` to before `end`.
  at::Tensor forward_part(const at::Tensor& input, size_t begin, size_t end) {
    at::Tensor output = input;
    for (size_t index = begin; index < end; ++index) output = layers_[index]->forward(output);
    return output;
  }

  size_t size() const { return layers_.size(); }

 private:
  std::vector<std::shared_ptr<Layer>> layers_;
};

}  // namespace fovea
