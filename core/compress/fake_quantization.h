#pragma once

#include <unordered_map>

#include <fovea/core/compress/reduced_precision.h>
#include <fovea/core/model/model.h>

namespace fovea {

/// The buffer in which quantisation-aware training keeps the range of each layer's input.
inline constexpr const char* qat_ranges_name = "qat.ranges";

/// Gives the model that buffer, unless it has it.
void add_qat_ranges(Model& model);

/// The ranges that the model has learnt, for the inputs of its layers in `graph`. Empty without such training.
ValueRanges learnt_ranges(const Model& model, const Graph& graph);

/// Quantisation-aware training: it rounds the weights and inputs of conv2d, conv_transpose2d and linear as an INT8
/// export does, whichever module calls them, and lets gradients through unchanged.
class FakeQuantizer {
 public:
  explicit FakeQuantizer(const Model& model);

  /// Runs `forward` with this thread's layers rounded. The ranges follow their inputs.
  void run(const std::function<void()>& forward) const;

  const at::Tensor& ranges() const { return ranges_; }

 private:
  /// `input` of the layer with `weight`, rounded. A layer whose weight is computed has no range, and keeps its input.
  at::Tensor rounded_input(const at::Tensor& input, const at::Tensor& weight) const;

  at::Tensor ranges_;
  std::unordered_map<const void*, int64_t> places_;  ///< by the weights' identities
};

}  // namespace fovea
