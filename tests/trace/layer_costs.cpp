// The operators that CUDA runs as several kernels or passes, or through cuDNN.

#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <fovea/tests/trace/shape_device.h>

namespace fovea::test {

namespace {

using Sizes = at::IntArrayRef;
using MaybeTensor = const std::optional<at::Tensor>&;
using ThreeTensors = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

at::MemoryFormat layout_of_convolution(const at::Tensor& input, const at::Tensor& weight) {
  const bool is_channels_last = input.suggest_memory_format() == at::MemoryFormat::ChannelsLast ||
                                weight.suggest_memory_format() == at::MemoryFormat::ChannelsLast;
  return is_channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
}

/// The forward pass and each of the two gradients touch all three tensors once.
void count_convolution(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& output, bool transposed) {
  const int64_t products = (transposed ? input : output).numel() * (weight.numel() / weight.size(0));
  count("convolution", {.kernels = 1,
                        .bytes = bytes_of(input) + bytes_of(weight) + bytes_of(output),
                        .flops = 2 * static_cast<double>(products)});
}

at::Tensor convolve(const at::Tensor& input, const at::Tensor& weight, MaybeTensor bias, Sizes stride, Sizes padding,
                    Sizes dilation, bool transposed, Sizes /*output_padding*/, int64_t groups) {
  TORCH_CHECK(input.dtype() == weight.dtype(), "a convolution got ", input.dtype(), " and ", weight.dtype());
  std::vector<int64_t> sizes{input.size(0), transposed ? weight.size(1) * groups : weight.size(0)};
  for (int64_t dim = 2; dim < 4; ++dim) {
    const auto along = [&](Sizes values) { return values[values.size() == 1 ? 0 : dim - 2]; };
    const int64_t reach = along(dilation) * (weight.size(dim) - 1) + 1 - 2 * along(padding);
    sizes.push_back(transposed ? (input.size(dim) - 1) * along(stride) + reach
                               : (input.size(dim) - reach) / along(stride) + 1);
  }
  const at::MemoryFormat layout = layout_of_convolution(input, weight);
  at::Tensor output = at::empty(sizes, input.options(), layout);
  count_convolution(input.contiguous(layout), weight, output, transposed);
  if (bias && bias->defined()) count("convolution's bias", {1, 2 * bytes_of(output)});
  return output;
}

ThreeTensors convolve_backward(const at::Tensor& gradient, const at::Tensor& input, const at::Tensor& weight,
                               at::OptionalIntArrayRef, Sizes, Sizes, Sizes, bool transposed, Sizes, int64_t,
                               std::array<bool, 3> wanted) {
  const at::MemoryFormat layout = layout_of_convolution(input, weight);
  const at::Tensor dense = gradient.contiguous(layout);
  const auto gradient_of = [&](const at::Tensor& operand, bool is_wanted) {
    if (is_wanted) count_convolution(input, weight, dense, transposed);
    return is_wanted ? at::empty(operand.sizes(), operand.options(), layout) : at::Tensor();
  };
  if (wanted[2]) count("convolution's bias", {1, bytes_of(dense)});
  return {gradient_of(input, wanted[0]), gradient_of(weight, wanted[1]),
          wanted[2] ? at::empty({dense.size(1)}, dense.options()) : at::Tensor()};
}

at::Tensor floats(Sizes sizes) { return at::empty(sizes, at::device(shape_device()).dtype(at::kFloat)); }

// In bf16 LibTorch never takes cuDNN's batch norm. Its own makes a pass for the statistics and one to normalise.
ThreeTensors normalize_batch(const at::Tensor& input, MaybeTensor, MaybeTensor, MaybeTensor, MaybeTensor, bool training,
                             double, double) {
  count("batch_norm", training ? Cost{3, 3 * bytes_of(input)} : Cost{2, 2 * bytes_of(input)});
  return {at::empty_like(input), floats(input.size(1)), floats(input.size(1))};
}

ThreeTensors normalize_batch_backward(const at::Tensor&, const at::Tensor& input, MaybeTensor, MaybeTensor, MaybeTensor,
                                      MaybeTensor, MaybeTensor, bool training, double, std::array<bool, 3> wanted) {
  if (training || wanted[1] || wanted[2]) count("batch_norm_backward", {1, 2 * bytes_of(input)});
  if (wanted[0]) count("batch_norm_backward", {1, (training ? 3 : 2) * bytes_of(input)});
  return {at::empty_like(input), floats(input.size(1)), floats(input.size(1))};
}

ThreeTensors normalize_rows(const at::Tensor& input, Sizes, MaybeTensor, MaybeTensor, double) {
  std::vector<int64_t> per_row = input.sizes().vec();
  per_row.back() = 1;
  count("layer_norm", {1, 2 * bytes_of(input.contiguous())});
  return {at::empty(input.sizes(), input.options()), floats(per_row), floats(per_row)};
}

// One kernel is for the input's gradient and one for the parameters'.
ThreeTensors normalize_rows_backward(const at::Tensor& gradient, const at::Tensor& input, Sizes width,
                                     const at::Tensor&, const at::Tensor&, MaybeTensor, MaybeTensor,
                                     std::array<bool, 3>) {
  count("layer_norm_backward", {2, 5 * bytes_of(gradient.contiguous())});
  return {at::empty(input.sizes(), input.options()), floats(width), floats(width)};
}

/// As FlashAttention, which never stores the scores and computes them again for the gradients.
struct TracedAttention : torch::autograd::Function<TracedAttention> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& query, const at::Tensor& key,
                            const at::Tensor& value) {
    at::Tensor output = at::empty_like(query);
    context->save_for_backward({query, key, value, output});
    count("attention", {.kernels = 1,
                        .bytes = 2 * (bytes_of(query) + bytes_of(key)),
                        .flops = 4 * static_cast<double>(query.numel() * key.size(2))});
    return output;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list&) {
    const auto kept = context->get_saved_variables();
    count("attention", {.kernels = 3,
                        .bytes = 4 * (bytes_of(kept[0]) + bytes_of(kept[1])),
                        .flops = 10 * static_cast<double>(kept[0].numel() * kept[1].size(2))});
    return {at::empty_like(kept[0]), at::empty_like(kept[1]), at::empty_like(kept[2])};
  }
};

at::Tensor attend(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value, MaybeTensor, double, bool,
                  std::optional<double>, bool) {
  return TracedAttention::apply(query, key, value);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("convolution", convolve);
  library.impl("convolution_backward", convolve_backward);
  library.impl("native_batch_norm", normalize_batch);
  library.impl("native_batch_norm_backward", normalize_batch_backward);
  library.impl("native_layer_norm", normalize_rows);
  library.impl("native_layer_norm_backward", normalize_rows_backward);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { library.impl("scaled_dot_product_attention", attend); }

}  // namespace

}  // namespace fovea::test
