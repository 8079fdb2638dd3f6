#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <fovea/core/base/host.h>
#include <fovea/core/base/parallel.h>

namespace fovea {

void for_each_on_threads(size_t count, const std::function<void(size_t)>& work) {
  std::map<size_t, std::exception_ptr> failures;
  std::mutex mutex;
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (const std::exception&) {
        const std::scoped_lock lock(mutex);
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> threads(std::min(available_cpus(), 32));
    for (std::jthread& thread : threads) thread = std::jthread(take_turns);
  }
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

}  // namespace fovea
