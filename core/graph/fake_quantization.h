#pragma once

#include <unordered_map>

#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/graph/reduced_precision.h>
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

  /// While one lives, this thread's layers are rounded, and the ranges follow their inputs.
  class Scope {
   public:
    explicit Scope(FakeQuantizer& quantizer);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    cpu::PlainOperators plain_;
    c10::impl::IncludeDispatchKeyGuard intercepts_;
  };

  /// `input` of the layer with `weight`, rounded. A layer whose weight is computed has no range, and keeps its input.
  at::Tensor rounded_input(const at::Tensor& input, const at::Tensor& weight) const;
  const at::Tensor& ranges() const { return ranges_; }

 private:
  at::Tensor ranges_;
  std::unordered_map<const at::TensorImpl*, int64_t> places_;
};

}  // namespace fovea
