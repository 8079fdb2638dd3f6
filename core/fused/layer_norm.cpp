#include <fovea/core/fused/layer_norm.h>
#include <fovea/core/fused/operands.h>
#include <fovea/core/kernels/layer_norm.h>

namespace fovea::fused {

namespace {

constexpr int row_of_one_pack_each = kernels::warp_size * kernels::RowGroups::pack_width;

/// Calls `visit.operator()<Input, Output, PacksEach>(groups)`.
template <class Visit>
void with_row_groups(const at::Tensor& input, at::ScalarType output_type, const Visit& visit) {
  const auto width = static_cast<int>(input.size(-1));
  const auto with_types = [&]<class Input, class Output>(Input, Output) {
    const auto groups = [&](int packs_each) {
      return kernels::RowGroups::of(input.numel() / width, width, packs_each);
    };
    if (width <= 4 * row_of_one_pack_each) return visit.template operator()<Input, Output, 4>(groups(4));
    visit.template operator()<Input, Output, 8>(groups(8));
  };
  const auto with_output = [&](auto output) {
    return input.scalar_type() == at::kFloat ? with_types(float(), output) : with_types(output, output);
  };
  return output_type == at::kHalf ? with_output(kernels::Half()) : with_output(kernels::BFloat16());
}

struct RowPlan {
  at::ScalarType output_type = at::kFloat;
  double eps = 0;
  at::Tensor factors;

  kernels::SampleFactors sample_factors(KernelCall& call, const kernels::RowGroups& groups) const {
    return {call.reads<float>(factors), factors.defined() ? groups.rows / factors.numel() : 1};
  }
};

/// It gives the norm's result, and with a branch then the sum.
struct LayerNormFunction : torch::autograd::Function<LayerNormFunction> {
  static Gradients forward(Context* context, const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                           const std::optional<at::Tensor>& branch, const RowPlan& plan) {
    TORCH_CHECK(weight.numel() == input.size(-1) && bias.numel() == input.size(-1), "a layer norm of width ",
                weight.numel(), " got an input of ", input.sizes());
    const at::Tensor output = at::empty(input.sizes(), input.options().dtype(plan.output_type));
    const at::Tensor sum = branch ? at::empty(input.sizes(), input.options()) : at::Tensor();
    const at::Tensor statistics = floats_beside(input, {input.numel() / input.size(-1), 2});
    with_row_groups(input, plan.output_type,
                    [&]<class Input, class Output, int PacksEach>(const kernels::RowGroups& groups) {
                      KernelCall call("layer_norm", input.device());
                      call.run_blocks(
                          kernels::NormalizeRows<Input, Output, PacksEach>{
                              .groups = groups,
                              .input = call.reads<Input>(input),
                              .branch = call.reads<Output>(branch.value_or(at::Tensor())),
                              .branch_factors = plan.sample_factors(call, groups),
                              .weight = call.reads<float>(weight),
                              .bias = call.reads<float>(bias),
                              .eps = static_cast<float>(plan.eps),
                              .with_branch = call.writes<Input>(sum),
                              .output = call.writes<Output>(output),
                              .statistics = call.writes<float>(statistics)},
                          groups.blocks);
                    });
    context->save_for_backward({branch ? sum : input, weight, statistics});
    context->set_materialize_grads(false);
    keep_plan(context, plan);
    return branch ? Gradients{output, sum} : Gradients{output};
  }

  static Gradients backward(Context* context, const Gradients& of_outputs) {
    const auto& plan = kept_plan<RowPlan>(context);
    const Gradients kept = context->get_saved_variables();
    const at::Tensor& input = kept[0];
    const auto like_output = [&] { return at::empty(input.sizes(), input.options().dtype(plan.output_type)); };
    const bool has_branch = of_outputs.size() == 2;
    const at::Tensor gradient = of_outputs[0].defined() ? packed(of_outputs[0]) : like_output().zero_();
    const at::Tensor of_sum = has_branch ? packed(of_outputs[1]) : at::Tensor();
    const at::Tensor of_branch = has_branch ? like_output() : at::Tensor();
    const at::Tensor of_input = at::empty(input.sizes(), input.options());
    at::Tensor by_block;
    with_row_groups(input, plan.output_type,
                    [&]<class Input, class Output, int PacksEach>(const kernels::RowGroups& groups) {
                      by_block = floats_beside(input, {groups.blocks, 2, groups.width});
                      KernelCall call("layer_norm_backward", input.device());
                      const kernels::NormalizeRowsBackward<Input, Output, PacksEach> kernel{
                          .groups = groups,
                          .gradient = call.reads<Output>(gradient),
                          .sum_gradient = call.reads<Input>(of_sum),
                          .branch_factors = plan.sample_factors(call, groups),
                          .input = call.reads<Input>(input),
                          .weight = call.reads<float>(kept[1]),
                          .statistics = call.reads<float>(kept[2]),
                          .input_gradient = call.writes<Input>(of_input),
                          .branch_gradient = call.writes<Output>(of_branch),
                          .by_block = call.writes<float>(by_block)};
                      call.run_blocks(kernel, groups.blocks);
                    });
    const at::Tensor of_parameters = by_block.sum(0);
    return {of_input, of_parameters[0], of_parameters[1], of_branch, {}};
  }
};

}  // namespace

bool suits_layer_norm(const at::Tensor& input, at::ScalarType output_type) {
  const int64_t width = input.size(-1);
  return at::isReducedFloatingType(output_type) &&
         (input.scalar_type() == at::kFloat || input.scalar_type() == output_type) &&
         width % kernels::RowGroups::pack_width == 0 && width <= 8 * row_of_one_pack_each;
}

at::Tensor layer_norm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias, double eps,
                      at::ScalarType output_type) {
  return LayerNormFunction::apply(packed(input), packed(weight), packed(bias), std::optional<at::Tensor>(),
                                  RowPlan{output_type, eps})[0];
}

std::array<at::Tensor, 2> add_and_layer_norm(const at::Tensor& input, const at::Tensor& branch,
                                             const at::Tensor& factors, const at::Tensor& weight,
                                             const at::Tensor& bias, double eps) {
  const RowPlan plan{.output_type = branch.scalar_type(),
                     .eps = eps,
                     .factors = factors.defined() ? factors.to(at::kFloat).contiguous() : factors};
  const Gradients outputs =
      LayerNormFunction::apply(packed(input), packed(weight), packed(bias), std::optional(packed(branch)), plan);
  return {outputs[1], outputs[0]};
}

}  // namespace fovea::fused
