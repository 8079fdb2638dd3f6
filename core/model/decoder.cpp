#include <algorithm>
#include <numeric>

#include <fovea/core/model/decoder.h>

namespace fovea {

std::vector<int64_t> ClassScores::top(size_t count) const {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kept = order.begin() + static_cast<ptrdiff_t>(std::min(count, order.size()));
  std::ranges::partial_sort(order, kept, {}, [&](int64_t index) { return std::pair(-scores[index], index); });
  order.erase(kept, order.end());
  return order;
}

std::vector<int64_t> ClassScores::present() const {
  if (thresholds.empty()) return top(1);
  std::vector<int64_t> found = top(scores.size());
  std::erase_if(found, [&](int64_t index) { return scores[index] < thresholds[index]; });
  return found;
}

}  // namespace fovea
