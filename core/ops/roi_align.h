#pragma once

#include <ATen/ATen.h>

namespace fovea {

struct RoiAlignOptions {
  std::vector<double> scales;  ///< of each map: its cells per input pixel
  int64_t size = 7;            ///< bins a side
  int64_t samples = 2;         ///< a side of each bin; 0 takes about one per cell
};

/// RoIAlign over several feature maps, as the operator fovea::roi_align, with torchvision's `aligned=False` arithmetic.
///
/// Each map is [batch, channels, height, width], in either layout. `rois` is [count, 4] in input pixels; `images` and
/// `levels` are [count], int64, and say which image and which map a RoI reads. A negative level marks padding, which
/// gives zeros. Returns [count, channels, size, size] in at least FP32, with a gradient for the maps.
at::Tensor roi_align(const std::vector<at::Tensor>& maps, const at::Tensor& rois, const at::Tensor& images,
                     const at::Tensor& levels, const RoiAlignOptions& options);

}  // namespace fovea
