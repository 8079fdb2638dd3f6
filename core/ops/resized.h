#pragma once

// Resizing together with what follows it. On a GPU the resized maps are never stored.

#include <ATen/ATen.h>

namespace fovea {

enum class Resampling { nearest, bilinear };

/// `base` plus `maps` at its size. It may overwrite `base`, unless that is a leaf that needs its gradient.
at::Tensor add_resized(const at::Tensor& base, const at::Tensor& maps, Resampling resampling);

/// [batch, height, width], in at least FP32: the log-softmax of each pixel's class in `masks`, after `logits` have been
/// resized to the masks bilinearly. A pixel with a negative class has 0.
at::Tensor pixel_likelihoods(const at::Tensor& logits, const at::Tensor& masks);

}  // namespace fovea
