#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <fovea/data/batch_plan.h>
#include <fovea/data/dataset.h>

namespace fovea {

/// How samples become a batch.
struct Pipeline {
  Transform transform;
  Collate collate;
  bool groups_by_shape = false;  ///< whether batches of similar aspect ratios need less padding
};

struct LoaderOptions {
  int workers = 1;   ///< with 0, `next` does the work itself
  int prefetch = 4;  ///< batches in the making or waiting
  int64_t seed = 0;
};

/// Makes a plan's batches in order, on threads that take one sample at a time. A sample's generator is seeded by
/// (seed, epoch, index), so the batches do not depend on the number of workers.
class Loader {
 public:
  Loader(std::shared_ptr<const Dataset> dataset, Pipeline pipeline, BatchPlan plan, const LoaderOptions& options);
  ~Loader();
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// Nothing once the plan ends. Where samples failed, their batch's turn throws the first one's error.
  std::optional<Batch> next();

 private:
  struct Slot {
    BatchRequest request;
    std::vector<Sample> samples;
    std::vector<std::exception_ptr> failures;
    size_t claimed = 0;
    size_t loaded = 0;
    std::optional<Batch> batch;
    bool ready = false;
  };

  void fill_queue();
  /// Loads one sample, and collates its batch if it was the last. There must be one to load.
  void work_once(std::unique_lock<std::mutex>& lock);
  void load(Slot& slot, size_t position) const;
  void collate(Slot& slot) const;

  std::shared_ptr<const Dataset> dataset_;
  Pipeline pipeline_;
  BatchPlan plan_;
  LoaderOptions options_;

  std::mutex mutex_;
  std::condition_variable_any work_arrived_;
  std::condition_variable batch_ready_;
  std::deque<Slot> queue_;
  std::vector<std::jthread> workers_;
};

}  // namespace fovea
