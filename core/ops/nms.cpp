#include <torch/library.h>

#include <fovea/core/device/run_kernel.h>
#include <fovea/core/kernels/nms.h>
#include <fovea/core/model/tensors.h>
#include <fovea/core/ops/nms.h>

namespace fovea {

namespace {

at::Tensor nms_kernel(const at::Tensor& boxes, const at::Tensor& scores, const at::Tensor& groups, int64_t,
                      double max_iou, int64_t count) {
  const auto [best_first, order] = scores.sort(/*stable=*/std::optional(true), 1, /*descending=*/true);
  const at::Tensor sorted_boxes = boxes.gather(1, order.unsqueeze(2).expand_as(boxes)).contiguous();
  const at::Tensor sorted_groups = groups.gather(1, order).contiguous();
  const at::Tensor alive = (best_first >= 0).contiguous();
  const at::Tensor kept = at::full({boxes.size(0), count}, -1, order.options());
  AT_DISPATCH_FLOATING_TYPES(boxes.scalar_type(), "nms", [&] {
    run_blocks(kernels::Nms<scalar_t>{sorted_boxes.data_ptr<scalar_t>(), sorted_groups.data_ptr<int64_t>(),
                                      alive.data_ptr<bool>(), kept.data_ptr<int64_t>(), boxes.size(1), count,
                                      static_cast<scalar_t>(max_iou)},
               boxes.size(0), boxes.device());
  });
  return at::where(kept < 0, kept, order.gather(1, kept.clamp_min(0)));
}

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("nms(Tensor boxes, Tensor scores, Tensor groups, int group_count, float max_iou, int count) -> Tensor");
  for (const auto key : {c10::DispatchKey::CPU, c10::DispatchKey::CUDA})
    library.impl("nms", torch::dispatch(key, nms_kernel));
}

}  // namespace

at::Tensor nms(const at::Tensor& boxes, const at::Tensor& scores, const at::Tensor& groups, int64_t group_count,
               double max_iou, int64_t count) {
  TORCH_CHECK(
      boxes.dim() == 3 && boxes.size(2) == 4 && scores.sizes() == boxes.sizes().slice(0, 2) &&
          groups.sizes() == scores.sizes() && count <= boxes.size(1),
      "nms takes boxes [batch, length, 4], scores and groups [batch, length] and a count up to the length, but got ",
      boxes.sizes(), ", ", scores.sizes(), ", ", groups.sizes(), " and ", count);
  static const auto op = c10::Dispatcher::singleton().findSchemaOrThrow("fovea::nms", "").typed<decltype(nms_kernel)>();
  return op.call(at_least_float(boxes.detach()), at_least_float(scores.detach()), groups, group_count, max_iou, count);
}

}  // namespace fovea
