#pragma once

#include <memory>

#include <fovea/core/metrics/detection_options.h>
#include <fovea/core/metrics/evaluator.h>

namespace fovea {

/// For ClassScores against ClassTargets: top-1, top-5, and each class's precision, recall and F1.
std::unique_ptr<Evaluator> make_classification_evaluator(const ClassTable& classes);

/// For LabelMaps against PixelTargets: mean IoU, mean F1 and pixel accuracy.
std::unique_ptr<Evaluator> make_segmentation_evaluator(const ClassTable& classes);

/// For Detections against each image's Annotation: COCO's and Pascal VOC's metrics.
std::unique_ptr<Evaluator> make_detection_evaluator(const ClassTable& classes,
                                                    const DetectionEvaluationOptions& options, bool scores_masks);

}  // namespace fovea
