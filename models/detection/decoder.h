#pragma once

#include <fovea/core/model/decoder.h>

namespace fovea {

/// Takes the outputs of DetectionTensors to the original pixels. Any "masks", [batch, rows, size, size], are pasted.
class DetectionDecoder : public Decoder {
 public:
  explicit DetectionDecoder(double mask_threshold = 0.5) : mask_threshold_(mask_threshold) {}

  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override;

 private:
  double mask_threshold_;
};

/// `probabilities`, [size, size], stretched over `box` of an image as torchvision pastes them.
RunMask paste_mask(const at::Tensor& probabilities, const Box& box, double threshold, int height, int width);

}  // namespace fovea
