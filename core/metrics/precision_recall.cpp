#include <algorithm>
#include <cmath>

#include <fovea/core/metrics/precision_recall.h>

namespace fovea {

void PrecisionRecall::add(bool right, double score) {
  points_.push_back({(points_.empty() ? 0 : points_.back().right) + (right ? 1 : 0), score});
}

double PrecisionRecall::recall() const {
  if (wanted_ == 0) return NAN;
  return points_.empty() ? 0 : static_cast<double>(points_.back().right) / static_cast<double>(wanted_);
}

std::vector<double> PrecisionRecall::envelope() const {
  std::vector<double> best(points_.size() + 1);
  for (size_t count = points_.size(); count > 0; --count) {
    best[count - 1] = std::max(best[count], static_cast<double>(points_[count - 1].right) / static_cast<double>(count));
  }
  return best;
}

double PrecisionRecall::sampled_ap(int points) const {
  if (wanted_ == 0) return NAN;
  const std::vector<double> best = envelope();
  const auto recall_at = [&](const Point& point) {
    return static_cast<double>(point.right) / static_cast<double>(wanted_);
  };
  double sum = 0;
  for (int index = 0; index < points; ++index) {
    // A product, as in the references: 3 * 0.1 is above 3 / 10.
    const double level = index + 1 == points ? 1 : index * (1.0 / (points - 1));
    sum += best[std::ranges::lower_bound(points_, level, {}, recall_at) - points_.begin()];
  }
  return sum / points;
}

double PrecisionRecall::integrated_ap() const {
  if (wanted_ == 0) return NAN;
  const std::vector<double> best = envelope();
  double sum = 0;
  for (size_t index = 0; index < points_.size(); ++index) {
    if (points_[index].right > (index == 0 ? 0 : points_[index - 1].right)) sum += best[index];
  }
  return sum / static_cast<double>(wanted_);
}

PrecisionRecall::BestF1 PrecisionRecall::best_f1() const {
  BestF1 best{wanted_ == 0 ? NAN : 0.0, NAN};
  for (size_t index = 0; index < points_.size(); ++index) {
    if (index + 1 < points_.size() && points_[index + 1].score == points_[index].score)
      continue;  // no threshold parts them
    const double f1 = 2 * static_cast<double>(points_[index].right) / static_cast<double>(wanted_ + index + 1);
    if (f1 > best.f1) best = {f1, points_[index].score};
  }
  return best;
}

}  // namespace fovea
