#pragma once

#include <array>

#include <fovea/core/distributed/communicator.h>
#include <fovea/core/ops/activation.h>
#include <fovea/core/ops/convolution.h>

namespace fovea {

/// Batch normalisation of [batch, channels, height, width], then an optional residual, then an activation.
class BatchNorm : public Layer {
 public:
  explicit BatchNorm(int64_t channels, Activation activation = Activation::none);

  at::Tensor forward(const at::Tensor& input) override { return forward_with_residual(input, {}); }
  at::Tensor forward_with_residual(const at::Tensor& input, const at::Tensor& residual);
  /// The same for two readers, such as the next block's branch and shortcut. Neither may change it in place. On a GPU
  /// that saves the pass which adds their gradients.
  std::array<at::Tensor, 2> forward_for_two(const at::Tensor& input, const at::Tensor& residual);

  /// Takes training statistics only from the samples for which `valid`, [batch], is true; from all where it is
  /// undefined.
  at::Tensor forward_valid(const at::Tensor& input, const at::Tensor& valid);

  /// Uses the stored statistics from now on, and stops learning.
  void freeze();
  /// Whether it takes its statistics from the batch.
  bool learns() const { return is_training() && !frozen_; }
  /// Takes training statistics over all ranks' batches. `ranks` must outlive the training; null undoes it.
  void synchronize(Communicator* ranks) { ranks_ = ranks; }

  at::Tensor weight;
  at::Tensor bias;
  at::Tensor running_mean;
  at::Tensor running_var;
  double eps = 1e-5;
  double momentum = 0.1;

 private:
  friend class detail::ConvNormChain;

  void track(const at::Tensor& input, const at::Tensor& mean, const at::Tensor& variance);
  at::Tensor normalize_on_cpu(const at::Tensor& input, const at::Tensor& residual, const at::Tensor& mean,
                              const at::Tensor& variance);
  bool fuses_on_gpu(const at::Tensor& input, bool is_partial) const;
  std::vector<at::Tensor> normalize_on_gpu(const at::Tensor& input, const at::Tensor& residual, const at::Tensor& valid,
                                           int readers = 1);
  at::Tensor normalize_by_parts(const at::Tensor& input, const at::Tensor& valid);

  Activation activation_;
  bool frozen_ = false;
  Communicator* ranks_ = nullptr;
};

/// A convolution named "0" and a batch norm named "1", as in torchvision.
class ConvNorm : public Sequence {
 public:
  ConvNorm(const ConvShape& shape, Activation activation) {
    append<Conv2d>(shape);
    append<BatchNorm>(shape.out, activation);
  }
};

/// The batch norms in `module`, itself included.
std::vector<BatchNorm*> batch_norms_of(torch::nn::Module& module);

}  // namespace fovea
