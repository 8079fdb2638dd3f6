#pragma once

#include <fovea/tools/run/model_file.h>

namespace fovea {

/// Predicts on images in memory. Any number of threads may share one, while nothing trains or changes its model.
class ImagePredictor {
 public:
  explicit ImagePredictor(LoadedModel model);

  /// `bgr` is 8-bit, with the one, three or four channels that OpenCV reads. The result is in its pixels: ClassScores,
  /// a LabelMap, Detections that score at least `threshold`, or the type of your own task.
  Result predict(const cv::Mat& bgr, double threshold = least_shown_score) const;

  const ClassTable& classes() const { return model_.card.classes; }

 private:
  LoadedModel model_;
  std::shared_ptr<const Task> task_;
  std::unique_ptr<const Decoder> decoder_;
  Pipeline pipeline_;
};

}  // namespace fovea
