#include <fovea/core/metrics/classification.h>
#include <fovea/core/metrics/detection.h>
#include <fovea/core/metrics/evaluators.h>
#include <fovea/core/metrics/segmentation.h>

namespace fovea {

std::unique_ptr<Evaluator> make_classification_evaluator(const ClassTable& classes) {
  return std::make_unique<ClassificationEvaluator>(classes);
}

std::unique_ptr<Evaluator> make_segmentation_evaluator(const ClassTable& classes) {
  return std::make_unique<SegmentationEvaluator>(classes);
}

std::unique_ptr<Evaluator> make_detection_evaluator(const ClassTable& classes,
                                                    const DetectionEvaluationOptions& options, bool scores_masks) {
  return std::make_unique<DetectionEvaluator>(classes, options, scores_masks);
}

}  // namespace fovea
