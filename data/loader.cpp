#include <algorithm>

#include <fovea/core/base/parallel.h>
#include <fovea/data/loader.h>

namespace fovea {

Loader::Loader(std::shared_ptr<const Dataset> dataset, Pipeline pipeline, BatchPlan plan, const LoaderOptions& options)
    : dataset_(std::move(dataset)), pipeline_(std::move(pipeline)), plan_(std::move(plan)), options_(options) {
  fill_queue();
  for (int index = 0; index < options.workers; ++index) {
    workers_.emplace_back([this](const std::stop_token& stop) {
      keep_torch_to_this_thread();
      const auto has_work = [this] {
        return !queue_.empty() && queue_.back().claimed < queue_.back().request.indices.size();
      };
      std::unique_lock lock(mutex_);
      while (work_arrived_.wait(lock, stop, has_work) && !stop.stop_requested()) work_once(lock);
    });
  }
}

Loader::~Loader() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

void Loader::fill_queue() {
  while (std::ssize(queue_) < std::max(options_.prefetch, 1)) {
    std::optional<BatchRequest> request = plan_();
    if (!request) break;
    const size_t size = request->indices.size();
    if (size > 0)
      queue_.push_back({.request = std::move(*request),
                        .samples = std::vector<Sample>(size),
                        .failures = std::vector<std::exception_ptr>(size)});
  }
}

void Loader::load(Slot& slot, size_t position) const {
  try {
    const size_t index = slot.request.indices[position];
    Random random(Stream::sample, {options_.seed, slot.request.epoch, static_cast<int64_t>(index)});
    slot.samples[position] = pipeline_.transform(dataset_->get(index), random);
  } catch (...) {
    slot.failures[position] = std::current_exception();
  }
}

void Loader::collate(Slot& slot) const {
  if (std::ranges::any_of(slot.failures, [](const auto& failure) { return failure != nullptr; })) return;
  try {
    Random random(Stream::batch, {options_.seed, slot.request.epoch, static_cast<int64_t>(slot.request.indices[0])});
    slot.batch = pipeline_.collate(std::move(slot.samples), random);
  } catch (...) {
    slot.failures[0] = std::current_exception();
  }
}

// A deque keeps its other elements in place as it grows and shrinks at the ends, so `slot` stays valid unlocked.
void Loader::work_once(std::unique_lock<std::mutex>& lock) {
  Slot& slot =
      *std::ranges::find_if(queue_, [](const Slot& open) { return open.claimed < open.request.indices.size(); });
  const size_t position = slot.claimed++;
  lock.unlock();
  load(slot, position);
  lock.lock();
  if (++slot.loaded < slot.request.indices.size()) return;
  lock.unlock();
  collate(slot);
  lock.lock();
  slot.ready = true;
  batch_ready_.notify_one();
}

std::optional<Batch> Loader::next() {
  std::unique_lock lock(mutex_);
  if (queue_.empty()) return std::nullopt;
  while (workers_.empty() && !queue_.front().ready) work_once(lock);
  batch_ready_.wait(lock, [this] { return queue_.front().ready; });
  Slot slot = std::move(queue_.front());
  queue_.pop_front();
  fill_queue();
  work_arrived_.notify_all();
  for (const std::exception_ptr& failure : slot.failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return std::move(slot.batch);
}

}  // namespace fovea
