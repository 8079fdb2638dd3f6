#pragma once

#include <ATen/ATen.h>

namespace fovea {

// Fresh weights, in place, from the CPU's default generator. While a checkpoint is being opened, they are zeros and
// nothing is drawn. Both return `weight`.

at::Tensor draw_normal(const at::Tensor& weight, double deviation);
at::Tensor draw_uniform(const at::Tensor& weight, double bound);

}  // namespace fovea
