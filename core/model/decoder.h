#pragma once

#include <any>
#include <vector>

#include <fovea/core/model/predictor.h>

namespace fovea {

/// What was found in one image, in its original pixels: ClassScores, a LabelMap, Detections, or your own type.
using Result = std::any;

struct ClassScores {
  std::vector<float> scores;        ///< a probability per class
  std::vector<float> thresholds{};  ///< where an image may have several classes, the least score of each

  /// The `count` likeliest classes, best first; ties go to the lower index.
  std::vector<int64_t> top(size_t count) const;
  /// Those that reach their thresholds, best first; without thresholds, the best one.
  std::vector<int64_t> present() const;
};

struct LabelMap {
  at::Tensor classes;  ///< [height, width], int16, contiguous
};

/// Turns `predict`'s tensors into results. It is never captured, so checkpoints and ONNX files share it.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const = 0;

  /// A result for each image of `batch`. Override it to predict more than once per image, as tiling does.
  virtual std::vector<Result> run(Predictor& predictor, const Batch& batch) const {
    return decode(predictor.predict(batch.images), batch.info);
  }
};

}  // namespace fovea
