#pragma once

#include <ATen/ATen.h>

#include <fovea/core/base/activation_kind.h>

namespace fovea {

/// Whether a convolution of `input` should leave its `bias` to `add_bias`.
bool fuses_bias(const at::Tensor& input, const at::Tensor& bias);

/// activation(map + bias), for a bias of [channels].
at::Tensor add_bias(const at::Tensor& map, const at::Tensor& bias, Activation activation);

}  // namespace fovea
