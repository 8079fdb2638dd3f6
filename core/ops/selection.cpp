#include <fovea/core/base/execution_mode.h>
#include <fovea/core/ops/selection.h>

namespace fovea {

at::Tensor best_indices(const at::Tensor& scores, int64_t count) {
  const int64_t length = scores.size(1);
  count = std::min(count, length);
  if (execution_mode().captures_graph) return std::get<1>(scores.topk(count, 1));  // ONNX's TopK does promise it
  if (scores.scalar_type() != at::kFloat || 4 * count > length) {
    return scores.detach().argsort(/*stable=*/true, 1, /*descending=*/true).narrow(1, 0, count);
  }
  // Far cheaper than sorting: keys that order as the scores do, with the index in their low half.
  const at::Tensor bits = scores.detach().view(at::kInt).to(at::kLong);
  const at::Tensor ordered = at::where(bits < 0, INT32_MIN - bits, bits);
  return std::get<1>((ordered * (int64_t{1} << 31) - at::arange(length, bits.options())).topk(count, 1));
}

at::Tensor take_rows(const at::Tensor& values, const at::Tensor& indices) {
  return values.gather(1, values.dim() == 2 ? indices : indices.unsqueeze(2).expand({-1, -1, values.size(2)}));
}

}  // namespace fovea
