#pragma once

#include <functional>

#include <torch/nn/module.h>

// oneDNN computes the weight gradient of a strided 1x1 convolution on a compacted copy of the input. For channels-last
// input with fewer channels than a vector holds, it writes past the end of that copy, and the process crashes, hangs or
// gets wrong gradients. A vector holds 8 channels with AVX2 and 16 with AVX-512.
namespace fovea::cpu {

/// Whether a convolution with this weight, [out, in / groups, height, width], has the shape that meets the fault.
bool is_narrow_and_strided(const at::Tensor& weight, at::IntArrayRef strides);

/// Runs `forward`, and warns of each convolution in it whose backward pass will meet the fault.
void warn_of_narrow_convolutions(const torch::nn::Module& model, const std::function<void()>& forward);

}  // namespace fovea::cpu
