#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace fovea {

/// An environment variable; an empty one counts as unset.
std::optional<std::string> environment_variable(const char* name);

/// Throws InputError where the variable is set to something other than an integer.
std::optional<int64_t> environment_integer(const char* name);

/// The CPUs that this process may use: the least of its affinity, its cgroup's quota and Slurm's allocation.
int available_cpus();

/// This process's part of `available_cpus()` when `local_ranks` ranks run on the machine. Ranks that their launcher
/// has already given CPUs of their own do not divide those again.
int cpus_per_rank(int local_ranks);

std::string host_name();

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The system's words for an `errno` value.
std::string system_message(int code);

inline constexpr const char* host_memory_hint =
    "lower train.batch_size, model.input_size, dataset.prefetch or dataset.cache_gb, or give the job more memory";

}  // namespace fovea
