#include <fovea/core/ops/dropout.h>

namespace fovea {

at::Tensor Dropout::forward(const at::Tensor& input) {
  if (!is_training() || rate_ == 0) return input;
  if (unit_ == Unit::element) return at::dropout(input, rate_, /*train=*/true);
  std::vector<int64_t> shape(input.dim(), 1);
  shape[0] = input.size(0);
  if (unit_ == Unit::channel) shape[1] = input.size(1);
  return input * at::empty(shape, input.options()).bernoulli_(1 - rate_).div_(1 - rate_);
}

}  // namespace fovea
