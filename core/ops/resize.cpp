#include <torch/csrc/autograd/custom_function.h>

#include <fovea/core/ops/resize.h>
#include <fovea/core/torch/without_autocast.h>

namespace fovea {
namespace {

constexpr bool align_corners = false;

/// CUDA's backward kernel adds each term to memory in the gradient's own type. An eightfold enlargement has 256 terms
/// for a cell, and a bf16 sum of 256 equal terms stops growing, so the sums are taken in FP32.
struct HalfBilinearFunction : torch::autograd::Function<HalfBilinearFunction> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& maps, int64_t height,
                            int64_t width) {
    context->saved_data["shape"] = maps.sizes();
    return at::upsample_bilinear2d(maps, {height, width}, align_corners);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    const at::Tensor& of_result = gradients[0];
    const at::Tensor sums = at::upsample_bilinear2d_backward(of_result.to(at::kFloat), of_result.sizes().slice(2),
                                                             context->saved_data["shape"].toIntVector(), align_corners);
    return {sums.to(of_result.scalar_type()), {}, {}};
  }
};

}  // namespace

at::Tensor resize_bilinear(const at::Tensor& maps, int64_t height, int64_t width) {
  if (maps.size(2) == height && maps.size(3) == width) return maps;
  const libtorch::WithoutAutocast own_types;
  if (maps.requires_grad() && !maps.is_cpu() && at::isReducedFloatingType(maps.scalar_type()))
    return HalfBilinearFunction::apply(maps, height, width);
  return at::upsample_bilinear2d(maps, {height, width}, align_corners);
}

at::Tensor resize_nearest(const at::Tensor& maps, int64_t height, int64_t width) {
  const libtorch::WithoutAutocast own_types;
  return at::upsample_nearest2d(maps, {height, width});
}

}  // namespace fovea
