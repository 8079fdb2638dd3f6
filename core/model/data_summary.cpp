#include <algorithm>
#include <cmath>

#include <fovea/core/model/data_summary.h>

namespace fovea {

double DataSummary::mean_side() const { return std::sqrt(height * width); }

double DataSummary::side_for_objects() const {
  if (is_tiled) return mean_side();
  const double wanted = 16 / value_at_share(object_sides, 0.05);
  return std::min(mean_side(), std::clamp(wanted, 280.0, is_small() ? 384.0 : 640.0));
}

double value_at_share(std::vector<double> values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace fovea
