#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <ATen/Parallel.h>
#include <dlfcn.h>

#include <fovea/core/base/host.h>
#include <fovea/core/base/parallel.h>
#include <fovea/core/base/progress_bar.h>

namespace fovea {

void for_each_on_threads(size_t count, const std::function<void(size_t)>& work, const std::string& label) {
  if (count == 1) return work(0);
  std::map<size_t, std::exception_ptr> failures;
  std::mutex mutex;
  std::condition_variable thread_ended;
  std::atomic<size_t> next = 0;
  size_t running = std::min<size_t>({count, static_cast<size_t>(available_cpus()), 32});
  const auto take_turns = [&] {
    keep_torch_to_this_thread();
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (const std::exception&) {
        const std::scoped_lock lock(mutex);
        failures[index] = std::current_exception();
        next = count;
      }
    }
    const std::scoped_lock lock(mutex);
    --running;
    thread_ended.notify_one();
  };
  {
    std::vector<std::jthread> threads(running);
    for (std::jthread& thread : threads) thread = std::jthread(take_turns);
    std::optional<ProgressBar> bar;
    if (!label.empty()) bar.emplace(label, count);
    std::unique_lock lock(mutex);
    while (bar && !thread_ended.wait_for(lock, std::chrono::milliseconds(100), [&] { return running == 0; }))
      bar->show(std::min(next.load(), count));
  }
  if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
}

// at::set_num_threads would also change the count of every thread that starts later. OpenMP's own setting is for the
// calling thread alone, and is looked up so that it is the OpenMP that LibTorch has loaded.
void keep_torch_to_this_thread() {
  at::get_num_threads();  // a thread's first call applies the process's count, and would undo the setting
  static auto* const set_threads = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
  if (set_threads != nullptr) set_threads(1);
}

}  // namespace fovea
