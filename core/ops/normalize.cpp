#include <fovea/core/base/error.h>
#include <fovea/core/ops/normalize.h>

namespace fovea {
namespace {

at::Tensor per_channel(const std::array<double, 3>& values) {
  return (at::tensor(values, at::kDouble) * 255).to(at::kFloat).view({1, 3, 1, 1});
}

/// From [rows, 3, height, width].
at::Tensor repeated_over(const at::Tensor& rgb, int64_t channels) {
  return rgb.repeat({1, (channels + 2) / 3, 1, 1}).narrow(1, 0, channels).contiguous();
}

}  // namespace

Normalize::Normalize(const std::array<double, 3>& mean, const std::array<double, 3>& deviation, bool grey)
    : mean_(register_buffer("mean", per_channel(mean))),
      deviation_(register_buffer("std", per_channel(deviation))),
      grey_(grey) {}

at::Tensor luma_of(const at::Tensor& rgb) {
  return rgb.narrow(1, 0, 1) * luma_shares[0] + rgb.narrow(1, 1, 1) * luma_shares[1] +
         rgb.narrow(1, 2, 1) * luma_shares[2];
}

std::shared_ptr<Normalize> Normalize::of_bands(const std::array<double, 3>& mean,
                                               const std::array<double, 3>& deviation, int64_t bands) {
  auto layer = std::make_shared<Normalize>(mean, deviation);
  layer->bands_ = bands;
  if (bands == 1) return layer;
  for (const at::Tensor& values : {layer->mean_, layer->deviation_}) values.set_data(repeated_over(values, bands));
  return layer;
}

at::Tensor Normalize::forward(const at::Tensor& images) {
  if (bands_ && (images.size(1) != *bands_ || !images.is_floating_point()))
    throw RunError("the network takes the bands of model.bands, but its images are not those",
                   "start the task's pipelines with fovea::experimental::read_bands");
  const at::Tensor values = images.to(mean_.scalar_type());
  if (grey_) return ((luma_of(values) - mean_) / deviation_).contiguous(images.suggest_memory_format());
  if (bands_ == 1) return ((values - mean_) / deviation_).contiguous(at::MemoryFormat::ChannelsLast);
  return (values - mean_).div_(deviation_);
}

int64_t experimental::input_channels_of(const torch::nn::Module& network) {
  for (const auto& part : network.modules(/*include_self=*/false)) {
    if (const auto* layer = part->as<Normalize>()) return layer->input_channels();
  }
  return 3;
}

at::Tensor experimental::filters_for_channels(const at::Tensor& filters, int64_t channels) {
  return repeated_over(filters.to(at::kFloat), channels) * (3.0 / static_cast<double>(channels));
}

}  // namespace fovea
