#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/metrics/confusion_matrix.h>

namespace fovea {
namespace {

double share(int64_t part, int64_t whole) {
  return whole == 0 ? std::numeric_limits<double>::quiet_NaN() : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

double ClassCounts::precision() const { return predicted == 0 && actual > 0 ? 0 : share(correct, predicted); }
double ClassCounts::recall() const { return share(correct, actual); }
double ClassCounts::f1() const { return share(2 * correct, actual + predicted); }
double ClassCounts::iou() const { return share(correct, actual + predicted - correct); }

void ConfusionMatrix::add(const at::Tensor& truth, const at::Tensor& predicted) {
  TORCH_CHECK(truth.sizes() == predicted.sizes(), "the truth is ", truth.sizes(), ", the prediction ",
              predicted.sizes());
  const at::Tensor rows = truth.contiguous();
  const at::Tensor columns = predicted.contiguous();
  const int64_t* row = rows.data_ptr<int64_t>();
  const int64_t* column = columns.data_ptr<int64_t>();
  int64_t* counts = counts_.data_ptr<int64_t>();
  for (int64_t index = 0, end = rows.numel(); index < end; ++index) {
    if (row[index] < 0) continue;
    if (row[index] >= classes_ || column[index] < 0 || column[index] >= classes_) {
      throw RunError(fmt::format("class {} was predicted as {}, but there are only {} classes", row[index],
                                 column[index], classes_));
    }
    ++counts[row[index] * classes_ + column[index]];
  }
}

double ConfusionMatrix::accuracy() const { return share(counts_.trace().item<int64_t>(), total()); }

std::vector<ClassCounts> ConfusionMatrix::per_class() const {
  const auto counts = counts_.accessor<int64_t, 2>();
  std::vector<ClassCounts> classes(classes_);
  for (int64_t row = 0; row < classes_; ++row) {
    classes[row].correct = counts[row][row];
    for (int64_t column = 0; column < classes_; ++column) {
      classes[row].actual += counts[row][column];
      classes[column].predicted += counts[row][column];
    }
  }
  return classes;
}

double ConfusionMatrix::mean_of(double (ClassCounts::*ratio)() const) const {
  double sum = 0;
  int64_t present = 0;
  for (const ClassCounts& counts : per_class()) {
    if (counts.actual == 0) continue;
    sum += (counts.*ratio)();
    ++present;
  }
  return sum * share(1, present);
}

Tree ConfusionMatrix::to_tree() const {
  Tree rows = Tree::list();
  for (int64_t row = 0; row < classes_; ++row) {
    rows.items().push_back(Tree::list_of(std::span(counts_.data_ptr<int64_t>() + row * classes_, classes_)));
  }
  return rows;
}

}  // namespace fovea
