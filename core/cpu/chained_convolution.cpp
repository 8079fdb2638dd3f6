#include <numeric>

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <fovea/core/cpu/chained_convolution.h>
#include <fovea/core/device/torch_threads.h>
#include <fovea/core/fused/operands.h>

namespace fovea::cpu {

// A batch norm between two convolutions is split between them. The first gives its output's moments as two further
// results, and the second applies them as it reads. In the backward pass the second gives the gradients of the values
// and of the moments, and the first puts the three together as it reads. So each map is written once and read once
// forward, and its normalised form is worked out again in place of being kept.

namespace {

using MaybeTensor = std::optional<at::Tensor>;

struct ChainPlan {
  std::shared_ptr<const ChainedKernel> kernel;
  double eps = 0;
  Activation activation = Activation::none;
  bool takes_moments = false;
  bool has_bias = false;
  bool has_norm = false;
  bool has_gates = false;
  bool input_learns = false;
  bool weight_learns = false;
};

template <class Number>
InputSide<Number> input_side(const at::Tensor& values, const at::Tensor& lines, Activation activation) {
  return {.values = values.data_ptr<Number>(),
          .lines = lines.data_ptr<Number>(),
          .channels = values.size(1),
          .pixels_a_line = values.numel() / values.size(1) / lines.size(0),
          .activation = activation};
}

/// `sums` is [parts, 3, channels], as OutputSide leaves them.
template <class Number>
Moments merged_moments(const at::Tensor& sums, const std::vector<int64_t>& counts) {
  const int64_t channels = sums.size(2);
  Moments moments{at::empty({channels}, sums.options()), at::empty({channels}, sums.options())};
  Number* means = moments.mean.data_ptr<Number>();
  Number* variances = moments.variance.data_ptr<Number>();
  const auto of = sums.accessor<Number, 3>();
  const auto total = static_cast<double>(std::reduce(counts.begin(), counts.end()));
  for (int64_t channel = 0; channel < channels; ++channel) {
    double mean = 0;
    for (int64_t part = 0; part < std::ssize(counts); ++part)
      mean += (static_cast<double>(counts[part]) * of[part][0][channel] + of[part][1][channel]) / total;
    double squares = 0;
    for (int64_t part = 0; part < std::ssize(counts); ++part) {
      const double offset = of[part][0][channel] - mean;
      squares +=
          of[part][2][channel] + offset * (2 * of[part][1][channel] + static_cast<double>(counts[part]) * offset);
    }
    means[channel] = static_cast<Number>(mean);
    variances[channel] = static_cast<Number>(std::max(squares / total, 0.0));
  }
  return moments;
}

/// Each part has sums of its own. Small maps get few parts, since those sums would cost more than the work, and large
/// ones get several for each thread, since long sums lose their precision.
int64_t chain_parts_for(const at::Tensor& map) {
  constexpr int64_t fewest_pixels = 32;
  constexpr int64_t most_pixels = 16384;
  const int64_t pixels = map.numel() / map.size(1);
  const int64_t threads = std::clamp<int64_t>(pixels / fewest_pixels, 1, at::get_num_threads());
  return threads * (1 + pixels / threads / most_pixels);
}

/// For each part, the next number of which is on another cache line.
at::Tensor zeros_by_part(int64_t parts, at::IntArrayRef sizes, const at::Tensor& like) {
  const int64_t count = c10::multiply_integers(sizes);
  return at::zeros({parts, (count + 31) / 16 * 16}, like.options()).narrow(1, 0, count).unflatten(1, sizes);
}

template <class Number>
Number* part_of(const at::Tensor& by_part, int64_t part) {
  return by_part.defined() ? by_part.data_ptr<Number>() + part * by_part.stride(0) : nullptr;
}

struct ChainedFunction : torch::autograd::Function<ChainedFunction> {
  static fused::Gradients forward(fused::Context* context, const at::Tensor& values, const at::Tensor& weight,
                                  const MaybeTensor& bias, const MaybeTensor& mean, const MaybeTensor& variance,
                                  const MaybeTensor& norm_weight, const MaybeTensor& norm_bias,
                                  const MaybeTensor& gates, const ChainPlan& plan) {
    const at::Tensor inverse_deviation = mean ? (*variance + plan.eps).rsqrt_() : at::Tensor();
    at::Tensor lines;
    if (mean) {
      lines = at::stack({*mean, *norm_weight * inverse_deviation, *norm_bias}).unsqueeze(0);
    } else {
      lines = at::zeros({gates ? values.size(0) : 1, 3, values.size(1)}, values.options());
      gates ? lines.select(1, 1).copy_(*gates) : lines.select(1, 1).fill_(1);
    }
    const at::Tensor output = empty_map(plan.kernel->output_sizes(), values);
    const at::Tensor filters = plan.kernel->forward_filters(weight, bias.value_or(at::Tensor()));
    const int64_t parts = chain_parts_for(values);
    const at::Tensor sums = zeros_by_part(parts, {3, output.size(1)}, values);
    std::vector<int64_t> counts(parts);
    Moments moments;
    AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "convolve_chained", [&] {
      on_torch_threads(parts, [&](int64_t begin, int64_t end) {
        for (int64_t part = begin; part < end; ++part) {
          ForwardShare<scalar_t> share{.part = part,
                                       .parts = parts,
                                       .input = input_side<scalar_t>(values, lines, plan.activation),
                                       .output = {.values = output.data_ptr<scalar_t>(),
                                                  .channels = output.size(1),
                                                  .sums = part_of<scalar_t>(sums, part)},
                                       .filters = filters.data_ptr<scalar_t>()};
          plan.kernel->forward(share);
          counts[part] = share.output.pixels_written;
        }
      });
      if (plan.takes_moments) moments = merged_moments<scalar_t>(sums, counts);
    });
    context->save_for_backward(
        {values, weight, lines, inverse_deviation, plan.takes_moments ? output : at::Tensor(), moments.mean});
    context->set_materialize_grads(false);
    fused::keep_plan(context, plan);
    return plan.takes_moments ? fused::Gradients{output, moments.mean, moments.variance} : fused::Gradients{output};
  }

  static fused::Gradients backward(fused::Context* context, const fused::Gradients& of_outputs) {
    const auto& plan = fused::kept_plan<ChainPlan>(context);
    const fused::Gradients kept = context->get_saved_variables();
    const auto& [values, weight, lines, inverse_deviation, output, mean] =
        std::tie(kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]);
    if (!of_outputs[0].defined()) return fused::Gradients(9);
    const at::Tensor gradient = dense(of_outputs[0]);
    const int64_t channels = gradient.size(1);
    const bool moments_learn = plan.takes_moments && of_outputs[1].defined();
    const double share_of_pixel = static_cast<double>(channels) / static_cast<double>(gradient.numel());
    const at::Tensor correction =
        moments_learn ? at::stack({mean, of_outputs[1] * share_of_pixel, of_outputs[2] * (2 * share_of_pixel)})
                      : at::zeros({3, channels}, gradient.options());
    const at::Tensor filters = plan.kernel->backward_filters(weight);
    const int64_t parts = chain_parts_for(values);
    const at::Tensor of_values = plan.input_learns ? empty_map(values.sizes(), values) : at::Tensor();
    const at::Tensor of_filters = plan.weight_learns ? zeros_by_part(parts, filters.sizes(), values) : at::Tensor();
    // Parts and lines both rise along the map, so a part's sums for a line have row `part + line` to themselves.
    const at::Tensor sums = zeros_by_part(parts + lines.size(0), {2, values.size(1)}, values);
    const at::Tensor lines_by_row = at::zeros({sums.size(0)}, at::kLong);
    AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "convolve_chained_backward", [&] {
      on_torch_threads(parts, [&](int64_t begin, int64_t end) {
        for (int64_t part = begin; part < end; ++part) {
          InputSide<scalar_t> input = input_side<scalar_t>(values, lines, plan.activation);
          input.value_gradient = values_or_null<scalar_t>(of_values);
          input.sums = part_of<scalar_t>(sums, part);
          input.sums_pitch = sums.stride(0);
          input.lines_by_row = part_of<int64_t>(lines_by_row, part);
          plan.kernel->backward(
              BackwardShare<scalar_t>{.part = part,
                                      .parts = parts,
                                      .input = input,
                                      .output = {.gradient = gradient.data_ptr<scalar_t>(),
                                                 .values = moments_learn ? output.data_ptr<scalar_t>() : nullptr,
                                                 .line = correction.data_ptr<scalar_t>(),
                                                 .channels = channels},
                                      .filters = filters.data_ptr<scalar_t>(),
                                      .filter_gradient = part_of<scalar_t>(of_filters, part)});
        }
      });
    });
    const at::Tensor by_line =
        at::zeros({lines.size(0), 2, values.size(1)}, sums.options()).index_add_(0, lines_by_row, sums);
    fused::Gradients of_inputs = line_gradients(plan, by_line, lines, inverse_deviation);
    of_inputs.insert(of_inputs.begin(),
                     {of_values, plan.weight_learns ? plan.kernel->as_weight(of_filters.sum(0)) : at::Tensor(),
                      plan.has_bias ? gradient.sum({0, 2, 3}) : at::Tensor()});
    of_inputs.emplace_back();  // none for the plan
    return of_inputs;
  }

  /// Of the mean, the variance, the norm's weight and bias, and the gates.
  static fused::Gradients line_gradients(const ChainPlan& plan, const at::Tensor& by_line, const at::Tensor& lines,
                                         const at::Tensor& inverse_deviation) {
    if (plan.has_gates) return {{}, {}, {}, {}, by_line.select(1, 1)};
    if (!plan.has_norm) return fused::Gradients(5);
    const at::Tensor sums = by_line[0];
    const at::Tensor scale = lines[0][1];
    const at::Tensor of_weight = sums[1] * inverse_deviation;
    return {(sums[0] * scale).neg_(), (of_weight * scale).mul_(inverse_deviation).mul_(-0.5), of_weight, sums[0], {}};
  }
};

}  // namespace

Convolved convolve_chained(const std::shared_ptr<const ChainedKernel>& kernel, const PendingMap& input,
                           const at::Tensor& weight, const at::Tensor& bias, bool takes_moments) {
  TORCH_CHECK(!(takes_moments && bias.defined()), "a convolution with a bias gives no moments");
  TORCH_CHECK(!input.weight.defined() || input.weight.numel() == input.values.size(1), "batch norm of ",
              input.weight.numel(), " channels got a map of ", input.values.sizes());
  const auto maybe = [](const at::Tensor& tensor) { return tensor.defined() ? MaybeTensor(tensor) : std::nullopt; };
  const auto learns = [](const at::Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); };
  const ChainPlan plan{
      .kernel = kernel,
      .eps = input.eps,
      .activation = input.activation,
      .takes_moments = takes_moments,
      .has_bias = bias.defined(),
      .has_norm = input.weight.defined(),
      .has_gates = input.gates.defined(),
      .input_learns = learns(input.values) || learns(input.weight) || learns(input.bias) || learns(input.gates),
      .weight_learns = learns(weight)};
  fused::Gradients outputs = ChainedFunction::apply(input.values, weight, maybe(bias), maybe(input.moments.mean),
                                                    maybe(input.moments.variance), maybe(input.weight),
                                                    maybe(input.bias), maybe(input.gates), plan);
  outputs.resize(3);
  return {outputs[0], {outputs[1], outputs[2]}};
}

}  // namespace fovea::cpu
