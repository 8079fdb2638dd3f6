#pragma once

#include <ATen/ATen.h>

#include <fovea/core/device/kernel_call.h>
#include <fovea/core/kernels/roi_align.h>

namespace fovea {

/// What RoIAlign pools, as `roi_align` takes it.
struct RoiRequest {
  at::Tensor rois;
  at::Tensor images;
  at::Tensor levels;
  std::vector<double> scales;
  int64_t size = 0;
  int64_t samples = 0;
};

/// The part of a kernel that finds the cells of `maps`. It reads maps of constant `Element`s, and adds to others.
template <class Element, class Number, class Index = int64_t>
kernels::RoiBins<Element, Number, Index> roi_bins(KernelCall& call, at::TensorList maps, const RoiRequest& request) {
  const auto index = [](int64_t value) { return static_cast<Index>(value); };
  kernels::RoiBins<Element, Number, Index> bins{.maps = {},
                                                .rois = call.reads<Number>(request.rois.contiguous()),
                                                .images = call.reads<int64_t>(request.images.contiguous()),
                                                .levels = call.reads<int64_t>(request.levels.contiguous()),
                                                .channels = index(maps[0].size(1)),
                                                .size = index(request.size),
                                                .samples = index(request.samples),
                                                .level_count = index(std::ssize(maps)),
                                                .image_count = index(maps[0].size(0))};
  for (size_t level = 0; level < maps.size(); ++level) {
    const at::Tensor& map = maps[level];
    Element* values = nullptr;
    if constexpr (std::is_const_v<Element>) {
      values = call.reads<Element>(map);
    } else {
      values = call.updates<Element>(map);
    }
    bins.maps[level] = {.values = values,
                        .height = index(map.size(2)),
                        .width = index(map.size(3)),
                        .image_stride = index(map.stride(0)),
                        .channel_stride = index(map.stride(1)),
                        .row_stride = index(map.stride(2)),
                        .column_stride = index(map.stride(3)),
                        .scale = static_cast<Number>(request.scales[level])};
  }
  return bins;
}

}  // namespace fovea
