#pragma once

#include <ATen/ATen.h>

#include <fovea/core/base/activation_kind.h>

namespace fovea::cpu {

struct Moments {
  at::Tensor mean;
  at::Tensor variance;  ///< biased
};

/// Of each channel of a map that `takes` admits. They carry no gradient.
Moments channel_moments(const at::Tensor& map);

bool fuses(Activation activation);

/// activation((map - mean) / sqrt(variance + eps) * weight + bias + residual) in one pass, and its backward in two.
/// `own_moments` says that they are `map`'s, so that its gradient goes through them. `residual` may be undefined.
at::Tensor normalize(const at::Tensor& map, const Moments& moments, bool own_moments, const at::Tensor& weight,
                     const at::Tensor& bias, double eps, const at::Tensor& residual, Activation activation);

}  // namespace fovea::cpu
