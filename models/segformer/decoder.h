#pragma once

#include <fovea/core/model/decoder.h>

namespace fovea::experimental {

/// Gives a LabelMap of each image's own size from "scores", [batch, classes, height, width], or from "class_ids",
/// [batch, height, width].
class LabelMapDecoder : public Decoder {
 public:
  /// Neighbouring tiles share `tile_overlap` of their side.
  LabelMapDecoder(const InputFormat& input, int64_t classes, double tile_overlap)
      : input_(input), classes_(classes), tile_overlap_(tile_overlap) {}

  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override;

  /// With ResizeRule::tiles, it slides a window over each image, and holds scores for one row of windows at a time.
  std::vector<Result> run(Predictor& predictor, const Batch& batch) const override;

 private:
  at::Tensor tile_scores(Predictor& predictor, const at::Tensor& tile) const;
  LabelMap by_tiles(Predictor& predictor, const at::Tensor& image) const;

  InputFormat input_;
  int64_t classes_;
  double tile_overlap_;
};

}  // namespace fovea::experimental
