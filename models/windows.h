#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace fovea {

/// Where windows start that cover `length`, of which neighbours share `overlap`. The last one ends at the edge.
inline std::vector<int64_t> window_starts(int64_t length, int64_t window, double overlap) {
  const int64_t stride = std::max<int64_t>(std::llround(static_cast<double>(window) * (1 - overlap)), 1);
  std::vector<int64_t> starts{0};
  while (starts.back() + window < length) starts.push_back(std::min(starts.back() + stride, length - window));
  return starts;
}

}  // namespace fovea
