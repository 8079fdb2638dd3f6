#pragma once

#include <ATen/ATen.h>

#include <fovea/core/base/activation_kind.h>
#include <fovea/core/distributed/communicator.h>

namespace fovea::fused {

/// A batch norm's state. All four tensors are FP32.
struct NormState {
  at::Tensor weight;
  at::Tensor bias;
  at::Tensor running_mean;
  at::Tensor running_var;
  double eps = 0;
  double momentum = 0;
  bool learns = false;            ///< from the batch's statistics; otherwise the running ones serve
  Communicator* ranks = nullptr;  ///< whose batches all count
  at::Tensor valid;               ///< [batch], bool: the samples that count; undefined for all
};

/// Whether the two functions below take `activation`, with a residual before it or without.
bool fuses(Activation activation, bool has_residual);

/// activation(norm(map) + residual), channels-last, once for each of one or two `readers`. They share their memory, and
/// the backward pass adds their gradients as it reads them. `residual` may be undefined.
std::vector<at::Tensor> normalize(const at::Tensor& map, const NormState& norm, const at::Tensor& residual,
                                  Activation activation, int readers = 1);

/// activation(map + bias), channels-last.
at::Tensor add_bias(const at::Tensor& map, const at::Tensor& bias, Activation activation);

}  // namespace fovea::fused
