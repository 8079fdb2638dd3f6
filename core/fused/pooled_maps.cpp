#include <fovea/core/fused/operands.h>
#include <fovea/core/fused/pooled_maps.h>
#include <fovea/core/kernels/packed_roi_align.h>

namespace fovea::fused {

struct PooledMaps::GradientSums {
  std::vector<std::vector<int64_t>> shapes;
  at::ScalarType type = at::kFloat;
  std::vector<at::Tensor> maps;  ///< there only during the backward pass
};

namespace {

using SharedSums = std::shared_ptr<PooledMaps::GradientSums>;

struct HandOnSums : torch::autograd::Function<HandOnSums> {
  static at::Tensor forward(Context* context, at::TensorList maps, const SharedSums& sums) {
    keep_plan(context, sums);
    return floats_beside(maps[0], {0});
  }

  static Gradients backward(Context* context, const Gradients&) {
    PooledMaps::GradientSums& sums = *kept_plan<SharedSums>(context);
    Gradients of_maps = std::exchange(sums.maps, {});
    for (at::Tensor& gradient : of_maps) gradient = gradient.to(sums.type);
    of_maps.resize(sums.shapes.size() + 1);
    return of_maps;
  }
};

struct PoolingPlan {
  std::vector<at::Tensor> maps;
  RoiRequest request;
  SharedSums sums;
};

struct PoolFunction : torch::autograd::Function<PoolFunction> {
  static at::Tensor forward(Context* context, const at::Tensor& /*link*/, const PoolingPlan& plan) {
    const at::Tensor& first = plan.maps[0];
    const RoiRequest& request = plan.request;
    at::Tensor pooled = at::empty({request.rois.size(0), first.size(1), request.size, request.size}, first.options(),
                                  at::MemoryFormat::ChannelsLast);
    with_pack(first, [&]<class Packed>(Packed) {
      using Element = Packed::Element;
      KernelCall call("packed_roi_align", first.device());
      call.run_each(kernels::PoolPacks<Packed>{roi_bins<const Element, float, int>(call, plan.maps, request),
                                               call.writes<Element>(pooled)},
                    pooled.numel() / Packed::width);
    });
    keep_plan(context, PoolingPlan{.maps = {}, .request = request, .sums = plan.sums});
    return pooled;
  }

  static Gradients backward(Context* context, const Gradients& of_outputs) {
    const auto& plan = kept_plan<PoolingPlan>(context);
    const at::Tensor gradient = packed_map(of_outputs[0]);
    std::vector<at::Tensor>& sums = plan.sums->maps;
    for (const std::vector<int64_t>& shape : std::span(plan.sums->shapes).subspan(sums.size()))
      sums.push_back(at::empty(shape, gradient.options().dtype(at::kFloat), at::MemoryFormat::ChannelsLast).zero_());
    with_element(gradient.scalar_type(), [&]<class Element>(Element) {
      KernelCall call("packed_roi_align_backward", gradient.device());
      const kernels::SpreadBins<Element> spread{roi_bins<float, float, int>(call, sums, plan.request),
                                                call.reads<Element>(gradient)};
      call.run_each(spread, gradient.numel() / gradient.size(1) * spread.lanes());
    });
    return {floats_beside(gradient, {0}), {}};
  }
};

}  // namespace

PooledMaps::PooledMaps(const std::vector<at::Tensor>& maps) : sums_(std::make_shared<GradientSums>()) {
  sums_->type = maps.at(0).scalar_type();
  for (const at::Tensor& map : maps) {
    maps_.push_back(packed_map(map.detach()));
    sums_->shapes.push_back(map.sizes().vec());
  }
  link_ = HandOnSums::apply(at::TensorList(maps), sums_);
}

at::Tensor PooledMaps::pool(const RoiRequest& request) const {
  return PoolFunction::apply(link_, PoolingPlan{.maps = maps_, .request = request, .sums = sums_});
}

}  // namespace fovea::fused
