#include <c10/util/ScopeExit.h>

#include <fovea/core/train/moving_average.h>
#include <fovea/core/weights/checkpoint.h>

namespace fovea {

MovingAverage::MovingAverage(const TensorMap& weights, double decay) : decay_(decay) {
  for (const auto& [name, tensor] : weights) {
    if (!tensor.is_floating_point()) continue;
    const std::string key = std::string(average_prefix) + name;
    weights_[key] = tensor.detach();
    average_[key] = tensor.detach().clone();
  }
}

void MovingAverage::update(int64_t step) {
  const double decay = std::min(decay_, static_cast<double>(1 + step) / static_cast<double>(10 + step));
  at::_foreach_lerp_(values_of(average_), values_of(weights_), 1 - decay);
}

// Values move and addresses stay, since the optimiser and recorded steps hold on to those.
void MovingAverage::exchange() {
  for (const auto& [key, weight] : weights_) {
    const at::Tensor own = weight.clone();
    weight.copy_(average_.at(key));
    average_.at(key).copy_(own);
  }
}

void MovingAverage::with_average(const std::function<void()>& work) {
  exchange();
  const auto restore = c10::make_scope_exit([this] { exchange(); });
  work();
}

}  // namespace fovea
