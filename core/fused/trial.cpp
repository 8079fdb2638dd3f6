#include <ATen/CPUGeneratorImpl.h>
#include <c10/util/accumulate.h>

#include <fovea/core/fused/trial.h>

namespace fovea::fused {

namespace {

/// Drawing every number of a large map would take longer than the trial. The period is prime, so no two rows are alike.
at::Tensor repeating(at::IntArrayRef sizes, const std::function<at::Tensor(int64_t count)>& draw) {
  constexpr int64_t period = 100003;
  const int64_t count = c10::multiply_integers(sizes);
  const at::Tensor drawn = draw(std::min(count, period));
  return drawn.expand({count / period + 1, -1}).flatten().narrow(0, 0, count).view(sizes);
}

}  // namespace

TrialData::TrialData(at::Device device, at::ScalarType type, bool is_large)
    : device_(device), type_(type), is_large_(is_large), generator_(at::make_generator<at::CPUGeneratorImpl>(1)) {}

at::Tensor TrialData::normal(at::IntArrayRef sizes) {
  return repeating(sizes,
                   [&](int64_t count) { return at::randn({count}, generator_).to(type_).to(at::kFloat).to(device_); });
}

at::Tensor TrialData::integers(int64_t end, at::IntArrayRef sizes) {
  return repeating(sizes, [&](int64_t count) { return at::randint(end, {count}, generator_, at::kLong).to(device_); });
}

at::Tensor TrialData::map(at::IntArrayRef sizes) {
  return normal(sizes).to(type_).contiguous(at::MemoryFormat::ChannelsLast).detach().requires_grad_();
}

at::Tensor TrialData::parameter(at::IntArrayRef sizes) { return normal(sizes).detach().requires_grad_(); }

at::Tensor TrialData::boxes(at::IntArrayRef sizes, int64_t extent, int64_t longest_side) {
  std::vector<int64_t> pairs = sizes.vec();
  pairs.push_back(2);
  const at::Tensor corners = integers(extent - longest_side, pairs);
  const at::Tensor sides = integers(longest_side, pairs) + 1;
  return at::cat({corners, corners + sides}, -1).to(at::kFloat);
}

at::Tensor away_from_kinks(const at::Tensor& inputs) {
  const at::Tensor thirds = inputs.detach().to(at::kFloat) / 3;
  return (thirds - thirds.round()).abs() > 0.001;
}

}  // namespace fovea::fused
