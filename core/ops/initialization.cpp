#include <fovea/core/base/execution_mode.h>
#include <fovea/core/ops/initialization.h>

namespace fovea {

at::Tensor draw_normal(const at::Tensor& weight, double deviation) {
  const at::NoGradGuard no_grad;
  return execution_mode().awaits_weights ? weight.zero_() : weight.normal_(0, deviation);
}

at::Tensor draw_uniform(const at::Tensor& weight, double bound) {
  const at::NoGradGuard no_grad;
  return execution_mode().awaits_weights ? weight.zero_() : weight.uniform_(-bound, bound);
}

}  // namespace fovea
