#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/text.h>

namespace fovea {
namespace {

/// Taken when the program starts, so that a worker that is forked later still knows its launcher.
const pid_t starting_parent = getppid();

int cpus_in_affinity(pid_t process) {
  cpu_set_t set;
  if (sched_getaffinity(process, sizeof(set), &set) == 0) return CPU_COUNT(&set);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

std::optional<int> cpus_in_quota() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int64_t> environment_integer(const char* name) {
  const auto text = environment_variable(name);
  if (!text) return std::nullopt;
  const auto value = parse_integer(*text);
  if (!value) throw InputError(fmt::format("the variable {} is '{}', which is not an integer", name, *text));
  return value;
}

int available_cpus() {
  int64_t cpus = cpus_in_affinity(0);
  if (const auto quota = cpus_in_quota()) cpus = std::min<int64_t>(cpus, *quota);
  if (const auto allocated = environment_integer("SLURM_CPUS_PER_TASK")) cpus = std::min(cpus, *allocated);
  return static_cast<int>(std::max<int64_t>(cpus, 1));
}

int cpus_per_rank(int local_ranks) {
  const bool slurm_task_per_rank = environment_variable("SLURM_CPUS_PER_TASK") && !environment_variable("LOCAL_RANK") &&
                                   !environment_variable("OMPI_COMM_WORLD_RANK");
  const bool bound_by_launcher = cpus_in_affinity(0) < cpus_in_affinity(starting_parent);
  return slurm_task_per_rank || bound_by_launcher ? available_cpus() : std::max(1, available_cpus() / local_ranks);
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

std::string system_message(int code) { return std::generic_category().message(code); }

}  // namespace fovea
