#include <fovea/core/fused/operands.h>
#include <fovea/core/fused/resizing.h>
#include <fovea/core/kernels/pixel_likelihood.h>

namespace fovea::fused {

namespace {

kernels::Resizing resizing_of(const at::Tensor& cells, int64_t height, int64_t width, bool is_bilinear) {
  return {.rows = kernels::ResizedAxis::of(cells.size(2), height, is_bilinear),
          .columns = kernels::ResizedAxis::of(cells.size(3), width, is_bilinear),
          .channels = static_cast<int>(cells.size(1))};
}

struct AddResizedFunction : torch::autograd::Function<AddResizedFunction> {
  static at::Tensor forward(Context* context, const at::Tensor& base, const at::Tensor& cells, bool is_bilinear) {
    const kernels::Resizing resizing = resizing_of(cells, base.size(2), base.size(3), is_bilinear);
    at::Tensor sum = map_like(base);
    with_pack(base, [&]<class Packed>(Packed) {
      using Element = Packed::Element;
      KernelCall call("add_resized", base.device());
      call.run_each(kernels::AddResized<Packed>{.resizing = resizing,
                                                .base = call.reads<Element>(base),
                                                .cells = call.reads<Element>(cells),
                                                .sum = call.writes<Element>(sum)},
                    sum.numel() / Packed::width);
    });
    keep_plan(context, resizing);
    return sum;
  }

  static Gradients backward(Context* context, const Gradients& of_outputs) {
    const auto& resizing = kept_plan<kernels::Resizing>(context);
    const at::Tensor gradient = packed_map(of_outputs[0]);
    const at::Tensor of_cells =
        at::empty({gradient.size(0), resizing.channels, resizing.rows.cells, resizing.columns.cells},
                  gradient.options(), at::MemoryFormat::ChannelsLast);
    with_pack(gradient, [&]<class Packed>(Packed) {
      using Element = Packed::Element;
      KernelCall call("add_resized_backward", gradient.device());
      call.run_each(kernels::ResizeBackward<Packed>{.resizing = resizing,
                                                    .gradient = call.reads<Element>(gradient),
                                                    .cell_gradient = call.writes<Element>(of_cells)},
                    of_cells.numel() / Packed::width);
    });
    return {gradient, of_cells, {}};
  }
};

/// With further classes up to a whole pack, which are too unlikely to count and still finite when they are mixed.
at::Tensor in_whole_packs(const at::Tensor& logits) {
  const int64_t classes = logits.size(1);
  const int64_t pack_width = kernels::widest_access / logits.element_size();
  if (classes % pack_width == 0) return packed_map(logits);
  const int64_t channels = kernels::divided_up(classes, pack_width) * pack_width;
  at::Tensor padded = at::empty({logits.size(0), channels, logits.size(2), logits.size(3)}, logits.options(),
                                at::MemoryFormat::ChannelsLast);
  padded.narrow(1, 0, classes).copy_(logits);
  padded.slice(1, classes).fill_(logits.scalar_type() == at::kHalf ? -65504 : -1e30);
  return padded;
}

struct PixelLikelihoodFunction : torch::autograd::Function<PixelLikelihoodFunction> {
  static at::Tensor forward(Context* context, const at::Tensor& given_logits, const at::Tensor& labels) {
    const at::Tensor logits = in_whole_packs(given_logits);
    const at::Tensor log_totals = floats_beside(logits, labels.sizes());
    at::Tensor likelihoods = floats_beside(logits, labels.sizes());
    with_element(logits.scalar_type(), [&]<class Element>(Element) {
      KernelCall call("pixel_likelihoods", logits.device());
      call.run_each(
          kernels::PixelLikelihood<Element>{.resizing = resizing_of(logits, labels.size(1), labels.size(2), true),
                                            .classes = static_cast<int>(given_logits.size(1)),
                                            .logits = call.reads<Element>(logits),
                                            .labels = call.reads<int16_t>(labels),
                                            .log_totals = call.writes<float>(log_totals),
                                            .likelihoods = call.writes<float>(likelihoods)},
          labels.numel());
    });
    context->save_for_backward({logits, labels, log_totals});
    keep_plan(context, given_logits.size(1));
    return likelihoods;
  }

  static Gradients backward(Context* context, const Gradients& of_outputs) {
    const auto classes = kept_plan<int64_t>(context);
    const Gradients kept = context->get_saved_variables();
    const at::Tensor& logits = kept[0];
    const at::Tensor& labels = kept[1];
    const at::Tensor of_logits = map_like(logits);
    with_element(logits.scalar_type(), [&]<class Element>(Element) {
      KernelCall call("pixel_likelihoods_backward", logits.device());
      call.run_each(kernels::PixelLikelihoodBackward<Element>{.resizing = resizing_of(logits, labels.size(1),
                                                                                      labels.size(2), true),
                                                              .logits = call.reads<Element>(logits),
                                                              .labels = call.reads<int16_t>(labels),
                                                              .log_totals = call.reads<float>(kept[2]),
                                                              .gradient = call.reads<float>(packed(of_outputs[0])),
                                                              .logit_gradient = call.writes<Element>(of_logits)},
                    logits.numel() / kernels::WidePack<Element>::width);
    });
    return {of_logits.narrow(1, 0, classes), {}};
  }
};

}  // namespace

at::Tensor add_resized(const at::Tensor& base, const at::Tensor& cells, bool is_bilinear) {
  return AddResizedFunction::apply(packed_map(base), packed_map(cells), is_bilinear);
}

at::Tensor pixel_likelihoods(const at::Tensor& logits, const at::Tensor& masks) {
  TORCH_CHECK(masks.dim() == 3 && masks.size(0) == logits.size(0), "logits of ", logits.sizes(), " got masks of ",
              masks.sizes());
  return PixelLikelihoodFunction::apply(logits, masks.to(at::kShort).contiguous());
}

}  // namespace fovea::fused
