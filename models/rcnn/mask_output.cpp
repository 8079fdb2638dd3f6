#include <fovea/core/fused/fused_kernel.h>
#include <fovea/core/fused/operands.h>
#include <fovea/core/model/tensors.h>
#include <fovea/models/rcnn/mask_output.h>
#include <fovea/models/rcnn/mask_output_kernel.h>

namespace fovea {

namespace {

/// `operands` are the values, their bias, the RoIs' filters and their flags.
template <class Packed>
kernels::MaskFeatures<Packed> mask_features(KernelCall& call, const fused::Gradients& operands) {
  const at::Tensor& values = operands[0];
  return {.values = call.reads<typename Packed::Element>(values),
          .bias = call.reads<float>(operands[1]),
          .filters = call.reads<float>(operands[2]),
          .valid = call.reads<bool>(operands[3]),
          .pixels = static_cast<int>(values.size(2) * values.size(3)),
          .channels = static_cast<int>(values.size(1))};
}

struct MaskOutputFunction : torch::autograd::Function<MaskOutputFunction> {
  static at::Tensor forward(fused::Context* context, const at::Tensor& values, const at::Tensor& bias,
                            const at::Tensor& filters, const at::Tensor& valid) {
    const fused::Gradients operands{values, bias, filters, valid};
    at::Tensor logits = fused::floats_beside(values, {values.size(0), values.size(2), values.size(3)});
    fused::with_pack(values, [&]<class Packed>(Packed) {
      KernelCall call("mask_output", values.device());
      const kernels::MaskLogits<Packed> kernel{mask_features<Packed>(call, operands), call.writes<float>(logits)};
      call.run_blocks(kernel, values.size(0) * kernel.blocks_a_roi());
    });
    context->save_for_backward(operands);
    fused::keep_plan(context, values.size(0));
    return logits;
  }

  static fused::Gradients backward(fused::Context* context, const fused::Gradients& of_outputs) {
    const auto rois = fused::kept_plan<int64_t>(context);
    const fused::Gradients operands = context->get_saved_variables();
    const at::Tensor of_values = fused::map_like(operands[0]);
    const at::Tensor of_filters = at::empty_like(operands[2]);
    const at::Tensor of_bias_by_roi = at::empty_like(of_filters);
    fused::with_pack(of_values, [&]<class Packed>(Packed) {
      KernelCall call("mask_output_backward", of_values.device());
      const auto features = mask_features<Packed>(call, operands);
      auto tiling = kernels::RowTiling::of(features.pixels, features.channels, Packed::width);
      tiling.parts = 1;
      call.run_blocks(
          kernels::MaskLogitsBackward<Packed>{.features = features,
                                              .tiling = tiling,
                                              .gradient = call.reads<float>(fused::packed(of_outputs[0])),
                                              .value_gradient = call.writes<typename Packed::Element>(of_values),
                                              .filter_gradient = call.writes<float>(of_filters),
                                              .bias_gradient = call.writes<float>(of_bias_by_roi)},
          rois * tiling.tiles);
    });
    return {of_values, of_bias_by_roi.sum(0), of_filters, {}};
  }
};

std::vector<fused::Trial> mask_output_trials(fused::TrialData& data) {
  const auto trial = [&](int64_t rois, int64_t channels, int64_t side, int64_t classes) {
    const at::Tensor labels = data.integers(classes, {rois});
    const at::Tensor valid = at::arange(rois, data.device()) % 3 != 1;
    const auto run = [=, output =
                             std::make_shared<Conv2d>(ConvShape{channels, classes})](const fused::TrialTensors& given) {
      output->weight = given[2];
      output->bias = given[3];
      return fused::TrialTensors{
          at::where(valid.view({-1, 1, 1}), own_class_logits(given[0], given[1], *output, labels, valid), 0)};
    };
    // Sixteenths, whose sums every type holds, so that both sides clamp the same elements.
    const auto coarse = [](const at::Tensor& values) { return ((values.detach() * 16).round() / 16).requires_grad_(); };
    return fused::Trial{{coarse(data.map({rois, channels, side, side})), coarse(data.parameter({channels})),
                         coarse(data.parameter({classes, channels, 1, 1})), data.parameter({classes})},
                        run};
  };
  if (data.is_large()) return {trial(128, 256, 28, 4)};
  return {trial(4, 40, 9, 5), trial(3, 37, 5, 2)};
}

const fused::FusedKernel mask_output_kernel("mask_output", mask_output_trials);

}  // namespace

bool fuses_mask_output(const at::Tensor& features, const at::Tensor& bias) {
  return bias.defined() && mask_output_kernel.serves(features) && bias.scalar_type() == at::kFloat &&
         fused::is_channels_last(features);
}

at::Tensor own_class_logits(const at::Tensor& upsampled, const at::Tensor& bias, Conv2d& output,
                            const at::Tensor& labels, const at::Tensor& valid) {
  if (fuses_mask_output(upsampled, bias)) {
    const at::Tensor filters = output.weight.flatten(1).index_select(0, labels);
    const at::Tensor flags = valid.defined() ? valid.contiguous() : at::ones_like(labels, at::kBool);
    return MaskOutputFunction::apply(fused::packed_map(upsampled), fused::packed(bias), filters, flags) +
           output.bias.index_select(0, labels).view({-1, 1, 1});
  }
  at::Tensor values = bias.defined() ? upsampled + bias.to(upsampled.scalar_type()).view({-1, 1, 1}) : upsampled;
  const at::Tensor all = output.forward(values.relu_());
  const at::Tensor own = labels.view({-1, 1, 1, 1}).expand({-1, 1, all.size(2), all.size(3)});
  return at_least_float(all.gather(1, own).squeeze(1));
}

}  // namespace fovea
