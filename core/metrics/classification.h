#pragma once

#include <fovea/core/metrics/confusion_matrix.h>
#include <fovea/core/metrics/evaluator.h>
#include <fovea/core/model/class_table.h>

namespace fovea {

/// Scores ClassScores against ClassTargets: top-1, top-5, and each class's precision, recall and F1.
class ClassificationEvaluator : public Evaluator {
 public:
  explicit ClassificationEvaluator(ClassTable classes) : classes_(std::move(classes)), confusion_(classes_.size()) {}

  std::vector<MetricName> metric_names() const override { return {{"top1"}, {"top5"}, {"macro_f1"}}; }
  void add(const std::vector<Result>& results, const Batch& batch) override;
  void merge(Communicator& ranks) override;
  Metrics report() const override;

 private:
  ClassTable classes_;
  ConfusionMatrix confusion_;
  int64_t in_top_five_ = 0;
};

}  // namespace fovea
