#pragma once

#include <ATen/ATen.h>

namespace fovea::fused {

/// `base` plus `cells` at its size, channels-last. Both have one type, batch and number of channels.
at::Tensor add_resized(const at::Tensor& base, const at::Tensor& cells, bool is_bilinear);

/// [batch, height, width] in FP32: the log-softmax of each pixel's class in `masks`, after `logits` have been enlarged
/// to their size bilinearly. A pixel with a negative class has 0.
at::Tensor pixel_likelihoods(const at::Tensor& logits, const at::Tensor& masks);

}  // namespace fovea::fused
