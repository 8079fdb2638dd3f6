#pragma once

#include <ATen/ATen.h>

namespace fovea {

/// Non-maximum suppression with a result of fixed size, as the operator fovea::nms.
///
/// `boxes` is [batch, length, 4]. `scores` is [batch, length]: at least 0, or -1 for padding. `groups` is [batch,
/// length], int64 and below `group_count`; a box suppresses only those of its own group whose IoU with it is above
/// `max_iou`. Returns [batch, count], with `count` at most `length`: the indices of the kept boxes, best first and ties
/// by index, and then -1.
at::Tensor nms(const at::Tensor& boxes, const at::Tensor& scores, const at::Tensor& groups, int64_t group_count,
               double max_iou, int64_t count);

}  // namespace fovea
