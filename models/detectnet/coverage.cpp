#include <torch/library.h>

#include <fovea/core/device/run_kernel.h>
#include <fovea/models/detectnet/coverage.h>
#include <fovea/models/detectnet/coverage_kernel.h>

namespace fovea {

namespace {

std::tuple<at::Tensor, at::Tensor> coverage_kernel(const at::Tensor& ellipses, const at::Tensor& labels,
                                                   int64_t classes, int64_t height, int64_t width) {
  const std::array dense{ellipses.contiguous(), labels.contiguous()};
  const at::Tensor coverage = at::empty({labels.size(0), classes, height, width}, ellipses.options());
  const at::Tensor owners = at::empty(coverage.sizes(), labels.options());
  run_each(kernels::Coverage{.ellipses = dense[0].data_ptr<float>(),
                             .labels = dense[1].data_ptr<int64_t>(),
                             .coverage = coverage.data_ptr<float>(),
                             .owners = owners.data_ptr<int64_t>(),
                             .rows = labels.size(1),
                             .classes = classes,
                             .height = height,
                             .width = width},
           coverage.numel(), labels.device());
  return {coverage, owners};
}

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def("cover_cells(Tensor ellipses, Tensor labels, int classes, int height, int width) -> (Tensor, Tensor)");
  for (const auto key : {c10::DispatchKey::CPU, c10::DispatchKey::CUDA})
    library.impl("cover_cells", torch::dispatch(key, coverage_kernel));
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
