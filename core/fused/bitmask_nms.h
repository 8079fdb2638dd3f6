#pragma once

#include <ATen/ATen.h>

namespace fovea::fused {

/// Whether the marks of [images, length] boxes are few enough.
bool suits_bitmask_nms(const at::Tensor& scores);

/// Writes the places of the boxes that greedy NMS keeps into `kept`, [images, count]. The boxes are FP32 and best
/// first.
void bitmask_nms(const at::Tensor& boxes, const at::Tensor& scores, const at::Tensor& groups, double max_iou,
                 const at::Tensor& kept);

}  // namespace fovea::fused
