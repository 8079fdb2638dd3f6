#pragma once

#include <fovea/core/base/activation_kind.h>
#include <fovea/core/ops/layer.h>

namespace fovea {

/// May overwrite `input`, which must therefore be a fresh result that nothing else reads.
at::Tensor activate(at::Tensor input, Activation activation);

/// `activate` as a layer, with the same condition.
class Activate : public Layer {
 public:
  explicit Activate(Activation activation) : activation_(activation) {}
  at::Tensor forward(const at::Tensor& input) override { return activate(input, activation_); }

 private:
  Activation activation_;
};

}  // namespace fovea
