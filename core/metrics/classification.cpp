#include <algorithm>

#include <fovea/core/metrics/classification.h>

namespace fovea {

void ClassificationEvaluator::add(const std::vector<Result>& results, const Batch& batch) {
  const at::Tensor& labels = batch.targets.as<ClassTargets>().labels;
  const auto label = labels.accessor<int64_t, 1>();
  std::vector<int64_t> predicted;
  for (const Result& result : results) {
    const auto best = std::any_cast<const ClassScores&>(result).top(5);
    in_top_five_ += std::ranges::count(best, label[static_cast<int64_t>(predicted.size())]);
    predicted.push_back(best.front());
  }
  confusion_.add(labels, at::tensor(predicted, at::kLong));
}

void ClassificationEvaluator::merge(Communicator& ranks) {
  confusion_.merge(ranks);
  in_top_five_ = ranks.total(in_top_five_);
}

Metrics ClassificationEvaluator::report() const {
  Metrics metrics{.images = confusion_.total()};
  metrics.values = {{"top1", confusion_.accuracy()},
                    {"top5", static_cast<double>(in_top_five_) / static_cast<double>(metrics.images)},
                    {"macro_f1", confusion_.mean_of(&ClassCounts::f1)}};
  int64_t index = 0;
  for (const ClassCounts& counts : confusion_.per_class()) {
    metrics.per_class.add(classes_.name(index++), Tree::map({{"images", counts.actual},
                                                             {"precision", counts.precision()},
                                                             {"recall", counts.recall()},
                                                             {"f1", counts.f1()}}));
  }
  metrics.details.add("confusion_matrix", confusion_.to_tree());
  return metrics;
}

}  // namespace fovea
