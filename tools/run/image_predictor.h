#pragma once

#include <mutex>

#include <fovea/tools/run/model_file.h>

namespace fovea {

/// Predicts on images in memory. Any number of threads may share one, while nothing trains or changes its model.
class ImagePredictor {
 public:
  explicit ImagePredictor(LoadedModel model);

  /// `bgr` is 8-bit, with the one, three or four channels that OpenCV reads. The result is in its pixels: ClassScores,
  /// a LabelMap, Detections that score at least `threshold`, or the type of your own task.
  Result predict(const cv::Mat& bgr, double threshold = least_shown_score) const;
  /// For a model with `model.bands`: a channel for each band of the file, in the file's order and with its values.
  /// `predict` takes those too, but three or four channels in OpenCV's order.
  Result predict_values(const cv::Mat& bands, double threshold = least_shown_score) const;
  bool takes_bands() const { return !model_.network->options.bands.empty(); }

  const ClassTable& classes() const { return model_.card.classes; }

 private:
  Result result_for(const Image& image, double threshold) const;

  LoadedModel model_;
  std::shared_ptr<const Task> task_;
  std::unique_ptr<const Decoder> decoder_;
  Pipeline pipeline_;
  std::shared_ptr<std::once_flag> first_image_ = std::make_shared<std::once_flag>();
};

}  // namespace fovea
