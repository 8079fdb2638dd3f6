#include <fovea/core/fused/resizing.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/fused_kernels.h>
#include <fovea/core/ops/resize.h>
#include <fovea/core/ops/resized.h>

namespace fovea {

at::Tensor add_resized(const at::Tensor& base, const at::Tensor& maps, Resampling resampling) {
  const bool is_bilinear = resampling == Resampling::bilinear;
  if (add_resized_kernel.serves(base) && fused::is_channels_last(base) && base.dtype() == maps.dtype() &&
      base.sizes().slice(0, 2) == maps.sizes().slice(0, 2) &&
      fused::has_small_offsets(std::max(base.numel(), maps.numel())))
    return fused::add_resized(base, maps, is_bilinear);
  const at::Tensor resized = (is_bilinear ? resize_bilinear : resize_nearest)(maps, base.size(2), base.size(3));
  return base.is_leaf() && base.requires_grad() ? base + resized : base.add_(resized);
}

at::Tensor pixel_likelihoods(const at::Tensor& logits, const at::Tensor& masks) {
  // The kernel pads the classes by up to 7.
  const int64_t padded_logits = logits.numel() / std::max<int64_t>(logits.size(1), 1) * (logits.size(1) + 7);
  if (pixel_likelihoods_kernel.serves(logits) && fused::has_small_offsets(std::max(padded_logits, masks.numel())))
    return fused::pixel_likelihoods(logits, masks);
  const at::Tensor resized = resize_bilinear(at_least_float(logits).contiguous(), masks.size(1), masks.size(2));
  const at::Tensor classes = masks.to(at::kLong).clamp_min(0).unsqueeze(1);
  return at::where(masks >= 0, resized.log_softmax(1).gather(1, classes).squeeze(1), 0);
}

}  // namespace fovea
