#include <fovea/core/ops/dropout.h>

namespace fovea {

at::Tensor Dropout::forward(const at::Tensor& input) {
  if (!drops()) return input;
  if (unit_ == Unit::element) return at::dropout(input, rate_, /*train=*/true);
  return input * draw_factors(input);
}

at::Tensor Dropout::draw_factors(const at::Tensor& input) const {
  if (!drops()) return {};
  std::vector<int64_t> shape(input.dim(), 1);
  shape[0] = input.size(0);
  if (unit_ == Unit::channel) shape[1] = input.size(1);
  return at::empty(shape, input.options()).bernoulli_(1 - rate_).div_(1 - rate_);
}

}  // namespace fovea
