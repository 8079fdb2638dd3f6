#pragma once

#include <functional>
#include <vector>

#include <fovea/core/base/tree.h>
#include <fovea/core/distributed/communicator.h>

namespace fovea {

/// One class's counts. A ratio over nothing is NaN.
struct ClassCounts {
  int64_t correct = 0;
  int64_t actual = 0;
  int64_t predicted = 0;

  /// 0 for a class that occurs and is never predicted.
  double precision() const;
  double recall() const;
  double f1() const;
  double iou() const;
};

/// Rows are the truth, columns the prediction.
class ConfusionMatrix {
 public:
  explicit ConfusionMatrix(int64_t classes) : classes_(classes), counts_(at::zeros({classes, classes}, at::kLong)) {}

  /// Both are int64 and of one shape, with values below the class count. Negative truths are passed over.
  void add(const at::Tensor& truth, const at::Tensor& predicted);
  void merge(Communicator& ranks) { ranks.sum(counts_); }

  int64_t total() const { return counts_.sum().item<int64_t>(); }
  double accuracy() const;
  std::vector<ClassCounts> per_class() const;
  /// Over the classes that occur in the truth.
  double mean_of(double (ClassCounts::*ratio)() const) const;
  Tree to_tree() const;

 private:
  int64_t classes_;
  at::Tensor counts_;
};

}  // namespace fovea
