#pragma once

#include <fovea/core/model/tensors.h>
#include <fovea/core/spec/options.h>

namespace fovea {

struct NmsOptions {
  double score_threshold = 0.05;
  double iou = 0.5;
  int64_t max_detections = 100;
  std::optional<int64_t> max_candidates = 3000;

  void declare(Fields& fields);
};

/// A detector's outputs. Each image's first `count` rows are its detections, best first, and the others are zeros.
struct DetectionTensors {
  at::Tensor boxes;    ///< [batch, max_detections, 4], in the input's pixels
  at::Tensor scores;   ///< [batch, max_detections]
  at::Tensor classes;  ///< [batch, max_detections], int64
  at::Tensor valid;    ///< [batch, max_detections], bool
  at::Tensor capped;   ///< [batch], bool: `max_candidates` may have cost it a detection

  /// "boxes", "scores", and in int32 "classes", "count" and "capped".
  NamedTensors to_outputs() const;
};

/// From a score for each place and class to a fixed number of detections. The `max_candidates` best pairs of a place
/// and a class enter greedy NMS, in which a box suppresses only those of its own class. What is kept is padded to
/// `max_detections` rows.
///
/// `scores` is [batch, places, classes]. `boxes` is [batch, places, 4], or [batch, places, classes, 4] where each class
/// has its own.
DetectionTensors suppress(const at::Tensor& boxes, const at::Tensor& scores, const NmsOptions& options);

}  // namespace fovea
