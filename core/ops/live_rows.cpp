#include <fovea/core/base/execution_mode.h>
#include <fovea/core/ops/live_rows.h>

namespace fovea {

LiveRows::LiveRows(const at::Tensor& valid) : rows_(valid.size(0)), live_valid_(valid) {
  if (!valid.is_cpu() || execution_mode().keeps_padding) return;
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

}  // namespace fovea
