#pragma once

#include <fovea/core/ops/convolution.h>

namespace fovea {

/// Whether the convolution that upsamples `features` should leave its `bias` to `own_class_logits`.
bool fuses_mask_output(const at::Tensor& features, const at::Tensor& bias);

/// [rois, height, width], in at least FP32: the channel `labels`, [rois], of output(relu(upsampled + bias)).
/// `bias` is undefined where it has been added, and `upsampled` may then be overwritten. RoIs that are not `valid` get
/// any finite values, and must get no gradient; undefined, all are valid.
at::Tensor own_class_logits(const at::Tensor& upsampled, const at::Tensor& bias, Conv2d& output,
                            const at::Tensor& labels, const at::Tensor& valid);

}  // namespace fovea
