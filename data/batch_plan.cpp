#include <algorithm>
#include <numeric>

#include <fovea/core/base/random.h>
#include <fovea/data/batch_plan.h>

namespace fovea {

int64_t steps_per_epoch(size_t samples, int64_t images_per_step) {
  return std::max<int64_t>(static_cast<int64_t>(samples) / images_per_step, 1);
}

BatchPlan shuffled_plan(size_t samples, int64_t batch_size, int64_t batches_per_step, Shard shard, int64_t seed,
                        int64_t first_step) {
  const int64_t batches_per_epoch =
      steps_per_epoch(samples, batch_size * batches_per_step * shard.ranks) * batches_per_step;
  return [=, next = first_step * batches_per_step, order = std::vector<size_t>()]() mutable {
    BatchRequest request{next / batches_per_epoch};
    const int64_t in_epoch = next++ % batches_per_epoch;
    if (in_epoch == 0 || order.empty()) order = Random(Stream::shuffle, {seed, request.epoch}).permutation(samples);
    const int64_t start = (in_epoch * shard.ranks + shard.rank) * batch_size;
    for (int64_t position = start; position < start + batch_size; ++position) {
      request.indices.push_back(order[position % samples]);
    }
    return std::optional(request);
  };
}

BatchPlan sequential_plan(size_t samples, int64_t batch_size, Shard shard) {
  const auto size = static_cast<size_t>(batch_size);
  return [=, start = shard.rank * size]() mutable -> std::optional<BatchRequest> {
    if (start >= samples) return std::nullopt;
    BatchRequest request{.indices = std::vector<size_t>(std::min(size, samples - start))};
    std::iota(request.indices.begin(), request.indices.end(), start);
    start += shard.ranks * size;
    return request;
  };
}

}  // namespace fovea
