#include <fovea/core/base/error.h>
#include <fovea/core/metrics/segmentation.h>

namespace fovea {

void SegmentationEvaluator::add(const std::vector<Result>& results, const Batch& batch) {
  const at::Tensor& masks = batch.targets.as<PixelTargets>().masks;
  for (int64_t index = 0; index < std::ssize(results); ++index) {
    const ImageInfo& image = batch.info.at(index);
    const at::Tensor truth = masks[index].narrow(0, 0, image.height).narrow(1, 0, image.width);
    confusion_.add(truth.to(at::kLong), std::any_cast<const LabelMap&>(results[index]).classes.to(at::kLong));
    ++images_;
  }
}

void SegmentationEvaluator::merge(Communicator& ranks) {
  confusion_.merge(ranks);
  images_ = ranks.total(images_);
}

Metrics SegmentationEvaluator::report() const {
  if (confusion_.total() == 0) {
    throw InputError("every pixel of the split is ignored, so it has no score", "check dataset.ignore_index");
  }
  Metrics metrics{images_,
                  {{"miou", confusion_.mean_of(&ClassCounts::iou)},
                   {"mean_f1", confusion_.mean_of(&ClassCounts::f1)},
                   {"pixel_accuracy", confusion_.accuracy()}}};
  int64_t index = 0;
  for (const ClassCounts& counts : confusion_.per_class()) {
    metrics.per_class.add(classes_.name(index++), Tree::map({{"pixels", counts.actual},
                                                             {"iou", counts.iou()},
                                                             {"f1", counts.f1()},
                                                             {"precision", counts.precision()},
                                                             {"recall", counts.recall()}}));
  }
  confusion_.add_to(metrics.details);
  return metrics;
}

}  // namespace fovea
