#include <fovea/core/base/tracing.h>
#include <fovea/core/ops/selection.h>

namespace fovea {

namespace {

thread_local int padding_keepers = 0;

}  // namespace

at::Tensor best_indices(const at::Tensor& scores, int64_t count) {
  const int64_t length = scores.size(1);
  count = std::min(count, length);
  if (is_tracing()) return std::get<1>(scores.topk(count, 1));  // ONNX's TopK does promise it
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

LiveRows::LiveRows(const at::Tensor& valid) : rows_(valid.size(0)), live_valid_(valid) {
  if (!valid.is_cpu() || is_tracing() || padding_keepers > 0) return;
  indices_ = valid.nonzero().squeeze(1);
  live_valid_.reset();
  if (indices_.numel() > 0) return;
  // One padded row stays, so that every layer runs and every rank makes the same collectives.
  indices_ = at::zeros({1}, at::kLong);
  live_valid_ = at::zeros({1}, at::kBool);
}

at::Tensor LiveRows::select(const at::Tensor& values) const {
  return indices_.defined() ? values.index_select(0, indices_) : values;
}

at::Tensor LiveRows::restore(const at::Tensor& values) const {
  std::vector<int64_t> shape(values.dim(), 1);
  shape[0] = -1;
  at::Tensor live = live_valid_.defined() ? at::where(live_valid_.view(shape), values, 0) : values;
  if (!indices_.defined()) return live;
  shape = values.sizes().vec();
  shape[0] = rows_;
  return at::zeros(shape, values.options()).index_copy(0, indices_, live);
}

LiveRows::KeepPadding::KeepPadding() { ++padding_keepers; }
LiveRows::KeepPadding::~KeepPadding() { --padding_keepers; }

}  // namespace fovea
