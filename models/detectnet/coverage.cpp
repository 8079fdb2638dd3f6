#include <torch/library.h>

#include <fovea/core/device/kernel_call.h>
#include <fovea/models/detectnet/coverage.h>
#include <fovea/models/detectnet/coverage_kernel.h>

namespace fovea {

namespace {

std::tuple<at::Tensor, at::Tensor> coverage_kernel(const at::Tensor& ellipses, const at::Tensor& labels,
                                                   int64_t classes, int64_t height, int64_t width) {
  const at::Tensor coverage = at::empty({labels.size(0), classes, height, width}, ellipses.options());
  const at::Tensor owners = at::empty(coverage.sizes(), labels.options());
  KernelCall call("cover_cells", labels.device());
  call.run_each(kernels::Coverage{.ellipses = call.reads<float>(ellipses.contiguous()),
                                  .labels = call.reads<int64_t>(labels.contiguous()),
                                  .coverage = call.writes<float>(coverage),
                                  .owners = call.writes<int64_t>(owners),
                                  .rows = labels.size(1),
                                  .classes = classes,
                                  .height = height,
                                  .width = width},
                coverage.numel());
  return {coverage, owners};
}

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("cover_cells(Tensor ellipses, Tensor labels, int classes, int height, int width) -> (Tensor, Tensor)");
  library.impl("cover_cells", coverage_kernel);
}

}  // namespace

CoveredCells cover_cells(const at::Tensor& ellipses, const at::Tensor& labels, int64_t classes, int64_t height,
                         int64_t width) {
  TORCH_CHECK(ellipses.dim() == 3 && ellipses.size(2) == 6 && labels.sizes() == ellipses.sizes().slice(0, 2),
              "cover_cells takes ellipses [batch, rows, 6] and labels [batch, rows], but got ", ellipses.sizes(),
              " and ", labels.sizes());
  static const auto op =
      c10::Dispatcher::singleton().findSchemaOrThrow("fovea::cover_cells", "").typed<decltype(coverage_kernel)>();
  auto [coverage, owners] = op.call(ellipses.to(at::kFloat), labels, classes, height, width);
  return {coverage, owners};
}

}  // namespace fovea
