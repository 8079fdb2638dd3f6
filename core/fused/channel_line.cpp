#include <fovea/core/fused/channel_line.h>
#include <fovea/core/fused/operands.h>
#include <fovea/core/kernels/channel_line.h>

namespace fovea::fused {

// A training norm makes three passes forward: one for the moments, and a read and a write. Backward it makes five,
// since the sums over the batch must be known before any input's gradient is. A frozen norm and a bias have fixed
// lines, and so need two passes each way. A clamping activation is remembered in one bit an element wherever its input
// could not be worked out again from what the backward pass reads anyway.

namespace {

kernels::RowTiling tiling_of(const at::Tensor& map, int pack_width) {
  return kernels::RowTiling::of(map.numel() / map.size(1), static_cast<int>(map.size(1)), pack_width);
}

kernels::ValidRows valid_rows(KernelCall& call, const at::Tensor& valid, const at::Tensor& map) {
  return {call.reads<bool>(valid), map.size(2) * map.size(3)};
}

kernels::MomentsOutput moments_output(KernelCall& call, const at::Tensor& moments, const NormState& norm) {
  return {.moments = call.writes<float>(moments),
          .running_mean = call.updates<float>(norm.running_mean),
          .running_variance = call.updates<float>(norm.running_var),
          .momentum = static_cast<float>(norm.momentum),
          .channels = static_cast<int>(moments.size(1))};
}

/// Writes `moments`, [3, channels], and updates the running statistics where `norm` has them.
void find_own_moments(const at::Tensor& map, const NormState& norm, const at::Tensor& moments) {
  const at::Tensor origins = floats_beside(map, {map.size(1)});
  at::Tensor by_part;
  with_pack(map, [&]<class Packed>(Packed) {
    const kernels::RowTiling tiling = tiling_of(map, Packed::width);
    by_part = floats_beside(map, {tiling.parts, 3, map.size(1)});
    KernelCall call("norm_moments", map.device());
    call.run_blocks(kernels::SumDistances<Packed>{.tiling = tiling,
                                                  .valid = valid_rows(call, norm.valid, map),
                                                  .input = call.reads<typename Packed::Element>(map),
                                                  .origins = call.writes<float>(origins),
                                                  .by_part = call.writes<float>(by_part)},
                    tiling.blocks());
  });
  KernelCall call("totals", map.device());
  const kernels::FinishMoments finish{.by_part = call.reads<float>(by_part),
                                      .parts = static_cast<int>(by_part.size(0)),
                                      .channels = static_cast<int>(map.size(1)),
                                      .finish = {call.reads<float>(origins), moments_output(call, moments, norm)}};
  call.run_blocks(finish, finish.blocks());
}

/// [3, channels]: the count, the mean and the variance. Ranks exchange those three, as the twin does.
at::Tensor learn_moments(const at::Tensor& map, const NormState& norm) {
  at::Tensor moments = floats_beside(map, {3, map.size(1)});
  if (norm.ranks == nullptr) {
    find_own_moments(map, norm, moments);
    return moments;
  }
  const at::Tensor by_rank = floats_beside(map, {norm.ranks->size(), 3, map.size(1)}).zero_();
  find_own_moments(map, {.valid = norm.valid}, by_rank[norm.ranks->rank()]);
  norm.ranks->sum(by_rank);
  KernelCall call("merge_moments", map.device());
  call.run_each(kernels::MergeMoments{.by_rank = call.reads<float>(by_rank),
                                      .ranks = norm.ranks->size(),
                                      .output = moments_output(call, moments, norm)},
                map.size(1));
  return moments;
}

struct LinePlan {
  at::Tensor mean;  ///< undefined for a bias, like `variance`
  at::Tensor variance;
  at::Tensor counts;  ///< defined where those two are the batch's own
  at::Tensor valid;
  Communicator* ranks = nullptr;
  double eps = 0;
  Activation activation = Activation::none;
  int readers = 1;
  bool has_residual = false;
  bool has_backward = false;
  bool trains_parameters = false;

  bool is_bias() const { return !mean.defined(); }
  bool needs_sums() const { return counts.defined() || trains_parameters; }
  bool needs_input() const {
    return (needs_sums() && !is_bias()) || (activation != Activation::none && !kernels::only_clamps(activation));
  }
  bool needs_bits() const {
    return has_backward && kernels::only_clamps(activation) && (has_residual || !needs_input());
  }

  kernels::ChannelLines lines(KernelCall& call, const at::Tensor& weight, const at::Tensor& bias) const {
    return {.mean = call.reads<float>(mean),
            .variance = call.reads<float>(variance),
            .weight = call.reads<float>(weight),
            .bias = call.reads<float>(bias),
            .eps = static_cast<float>(eps)};
  }
};

template <class Packed>
class LineBackward {
 public:
  LineBackward(const LinePlan& plan, const Gradients& kept, const Gradients& by_reader)
      : plan_(plan),
        input_(kept[0]),
        weight_(kept[1]),
        bias_(kept[2]),
        passing_(kept[3]),
        gradient_(packed_map(by_reader[0])),
        second_gradient_(by_reader.size() > 1 ? packed_map(by_reader[1]) : at::Tensor()),
        tiling_(tiling_of(gradient_, Packed::width)) {}

  /// Of the map, the weight, the bias and the residual.
  Gradients run() {
    const bool is_activated = plan_.activation != Activation::none;
    const bool stores_inner = second_gradient_.defined() || (is_activated && (plan_.has_residual || plan_.is_bias()));
    const bool has_own_moments = plan_.counts.defined();
    const at::Tensor inner = stores_inner ? map_like(gradient_) : gradient_;
    const at::Tensor of_input = plan_.is_bias() ? inner : map_like(gradient_);
    pass_through_activation(stores_inner ? inner : at::Tensor(),
                            plan_.is_bias() || has_own_moments ? at::Tensor() : of_input);
    if (has_own_moments) spread(inner, stores_inner ? Activation::none : plan_.activation, of_input);
    return {of_input, of_weight_, of_bias_, plan_.has_residual ? inner : at::Tensor()};
  }

 private:
  using Element = Packed::Element;

  void pass_through_activation(const at::Tensor& inner, const at::Tensor& of_input) {
    if (!plan_.needs_sums() && !inner.defined() && !of_input.defined()) return;
    const at::Tensor by_part =
        plan_.needs_sums() ? floats_beside(bias_, {tiling_.parts, 2, tiling_.channels}) : at::Tensor();
    KernelCall call(plan_.is_bias() ? "bias_backward" : "norm_backward", gradient_.device());
    call.run_blocks(kernels::SumLineGradients<Packed>{.tiling = tiling_,
                                                      .lines = plan_.lines(call, weight_, bias_),
                                                      .activation = plan_.activation,
                                                      .gradient = call.reads<Element>(gradient_),
                                                      .second_gradient = call.reads<Element>(second_gradient_),
                                                      .input = call.reads<Element>(input_),
                                                      .passing = call.reads<uint8_t>(passing_),
                                                      .inner_gradient = call.writes<Element>(inner),
                                                      .input_gradient = call.writes<Element>(of_input),
                                                      .by_part = call.writes<float>(by_part)},
                    tiling_.blocks());
    if (plan_.needs_sums()) add_up(by_part);
  }

  void add_up(const at::Tensor& by_part) {
    of_bias_ = at::empty_like(bias_);
    if (!plan_.is_bias()) of_weight_ = at::empty_like(weight_);
    KernelCall call("totals", gradient_.device());
    const kernels::FinishParameterGradients finish{.by_part = call.reads<float>(by_part),
                                                   .parts = tiling_.parts,
                                                   .channels = tiling_.channels,
                                                   .finish = {.lines = plan_.lines(call, {}, {}),
                                                              .of_bias = call.writes<float>(of_bias_),
                                                              .of_weight = call.writes<float>(of_weight_)}};
    call.run_blocks(finish, finish.blocks());
  }

  void spread(const at::Tensor& gradient, Activation activation, const at::Tensor& of_input) const {
    Gradients over_ranks{of_bias_, of_weight_};
    if (plan_.ranks != nullptr) {
      const at::Tensor both = at::stack(over_ranks);
      plan_.ranks->sum(both);
      over_ranks = both.unbind();
    }
    KernelCall call("norm_spread", gradient.device());
    call.run_blocks(kernels::SpreadLineGradients<Packed>{.tiling = tiling_,
                                                         .valid = valid_rows(call, plan_.valid, gradient),
                                                         .lines = plan_.lines(call, weight_, bias_),
                                                         .activation = activation,
                                                         .counts = call.reads<float>(plan_.counts),
                                                         .bias_gradient = call.reads<float>(over_ranks[0]),
                                                         .weight_gradient = call.reads<float>(over_ranks[1]),
                                                         .gradient = call.reads<Element>(gradient),
                                                         .input = call.reads<Element>(input_),
                                                         .input_gradient = call.writes<Element>(of_input)},
                    tiling_.blocks());
  }

  const LinePlan& plan_;
  at::Tensor input_, weight_, bias_, passing_, gradient_, second_gradient_;
  kernels::RowTiling tiling_;
  at::Tensor of_weight_, of_bias_;
};

struct LineFunction : torch::autograd::Function<LineFunction> {
  static Gradients forward(Context* context, const at::Tensor& map, const std::optional<at::Tensor>& weight,
                           const at::Tensor& bias, const std::optional<at::Tensor>& residual, const LinePlan& plan) {
    at::Tensor output = map_like(map);
    at::Tensor passing;
    with_pack(map, [&]<class Packed>(Packed) {
      using Element = Packed::Element;
      if (plan.needs_bits()) passing = at::empty({map.numel() / Packed::width}, map.options().dtype(at::kByte));
      const kernels::RowTiling tiling = tiling_of(map, Packed::width);
      KernelCall call(plan.is_bias() ? "bias" : "norm", map.device());
      call.run_blocks(kernels::ApplyLines<Packed>{.tiling = tiling,
                                                  .lines = plan.lines(call, weight.value_or(at::Tensor()), bias),
                                                  .activation = plan.activation,
                                                  .input = call.reads<Element>(map),
                                                  .residual = call.reads<Element>(residual.value_or(at::Tensor())),
                                                  .output = call.writes<Element>(output),
                                                  .passing = call.writes<uint8_t>(passing)},
                      tiling.blocks());
    });
    context->save_for_backward({plan.needs_input() ? map : at::Tensor(), weight.value_or(at::Tensor()), bias, passing});
    context->set_materialize_grads(false);
    keep_plan(context, plan);
    return plan.readers == 1 ? Gradients{output} : Gradients{output, output.detach()};
  }

  static Gradients backward(Context* context, Gradients by_reader) {
    const LinePlan& plan = kept_plan<LinePlan>(context);
    std::erase_if(by_reader, [](const at::Tensor& gradient) { return !gradient.defined(); });
    Gradients of_inputs(4);
    if (!by_reader.empty()) {
      with_pack(by_reader[0], [&]<class Packed>(Packed) {
        of_inputs = LineBackward<Packed>(plan, context->get_saved_variables(), by_reader).run();
      });
    }
    of_inputs.emplace_back();  // none for the plan
    return of_inputs;
  }
};

Gradients apply_lines(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias,
                      const at::Tensor& residual, LinePlan plan) {
  const auto wants_gradient = [](const at::Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); };
  const auto if_defined = [](const at::Tensor& tensor) {
    return tensor.defined() ? std::optional(tensor) : std::nullopt;
  };
  plan.has_residual = residual.defined();
  plan.trains_parameters = wants_gradient(weight) || wants_gradient(bias);
  plan.has_backward =
      at::GradMode::is_enabled() && (plan.trains_parameters || wants_gradient(map) || wants_gradient(residual));
  return LineFunction::apply(map, if_defined(packed(weight)), packed(bias), if_defined(packed_map(residual)), plan);
}

void require_one_a_channel(const at::Tensor& map, std::initializer_list<at::Tensor> parameters) {
  for (const at::Tensor& parameter : parameters)
    TORCH_CHECK(parameter.numel() == map.size(1), "a layer of ", parameter.numel(), " channels got a map of ",
                map.sizes());
}

}  // namespace

bool fuses(Activation activation, bool has_residual) {
  return has_residual ? activation == Activation::none || kernels::only_clamps(activation)
                      : kernels::has_kernel(activation);
}

std::vector<at::Tensor> normalize(const at::Tensor& map, const NormState& norm, const at::Tensor& residual,
                                  Activation activation, int readers) {
  require_one_a_channel(map, {norm.weight, norm.bias, norm.running_mean, norm.running_var});
  TORCH_CHECK(!norm.valid.defined() || norm.valid.numel() == map.size(0), "batch norm got a map of ", map.sizes(),
              ", and flags for ", norm.valid.numel(), " samples");
  const at::Tensor input = packed_map(map);
  LinePlan plan{.mean = packed(norm.running_mean),
                .variance = packed(norm.running_var),
                .eps = norm.eps,
                .activation = activation,
                .readers = readers};
  if (norm.learns) {
    NormState dense = norm;
    plan.valid = dense.valid = packed(norm.valid);
    const at::Tensor moments = learn_moments(input, dense);
    plan.counts = moments[0];
    plan.mean = moments[1];
    plan.variance = moments[2];
    plan.ranks = norm.ranks;
  }
  const at::Tensor added = residual.defined() ? residual.to(map.scalar_type()).expand_as(map) : residual;
  return apply_lines(input, norm.weight, norm.bias, added, plan);
}

at::Tensor add_bias(const at::Tensor& map, const at::Tensor& bias, Activation activation) {
  require_one_a_channel(map, {bias});
  return apply_lines(packed_map(map), {}, bias, {}, {.activation = activation})[0];
}

}  // namespace fovea::fused
