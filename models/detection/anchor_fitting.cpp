#include <algorithm>
#include <cmath>

#include <fovea/models/detection/anchor_fitting.h>

namespace fovea {

std::vector<double> fitted_anchor_sizes(const DataSummary& data, const std::vector<double>& strides) {
  const double input_side = data.side_for_objects();
  const double least = std::max(value_at_share(data.object_sides, 0.02) * input_side, 12.0);
  const double most = std::max(1.2 * value_at_share(data.object_sides, 0.995) * input_side, 4 * least);
  std::vector<double> sizes{std::round(least)};
  for (size_t level = 1; level < 5; ++level) {
    const double evenly = least * std::pow(most / least, static_cast<double>(level) / 4);
    const double floor = level < strides.size() ? 2.5 * strides[level] : 1.25 * sizes.back();
    sizes.push_back(std::round(std::max(evenly, floor)));
  }
  return sizes;
}

}  // namespace fovea
