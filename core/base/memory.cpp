#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fovea/core/base/memory.h>
#include <fovea/core/base/text.h>

namespace fovea {

namespace {

/// From a file of "name value" lines.
std::optional<int64_t> counter_in(const Path& path, std::string_view wanted) {
  std::ifstream file(path);
  std::string name;
  for (int64_t value = 0; file >> name >> value;) {
    if (name == wanted) return value;
  }
  return std::nullopt;
}

}  // namespace

std::string format_bytes(double bytes) {
  return bytes >= 1e9 ? fmt::format("{:.1f} GB", bytes / 1e9) : fmt::format("{:.3g} MB", std::min(bytes / 1e6, 999.0));
}

int64_t peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{1024} * usage.ru_maxrss;
}

std::optional<Path> memory_cgroup() {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool is_version_1 = std::ranges::count(split(fields[1], ','), "memory") > 0;
    if (!is_version_1 && !fields[1].empty()) continue;
    // A container sees its own group at the root, under the host's name for it.
    const Path root = is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    for (const Path& folder : {root / Path(fields[2]).relative_path(), root}) {
      std::error_code ignored;
      if (exists(folder / (is_version_1 ? "memory.limit_in_bytes" : "memory.max"), ignored)) return folder;
    }
  }
  return std::nullopt;
}

MemoryLimit memory_limit() {
  MemoryLimit least{sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), "the machine"};
  for (Path folder = memory_cgroup().value_or(""); folder.has_relative_path(); folder = folder.parent_path()) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (int64_t bytes = 0; std::ifstream(folder / name) >> bytes && bytes < least.bytes)
        least = {bytes, "its cgroup"};
    }
  }
  return least;
}

std::optional<int64_t> kills_for_memory() {
  const auto group = memory_cgroup();
  for (const char* name : {"memory.events", "memory.oom_control"}) {
    if (const auto kills = group ? counter_in(*group / name, "oom_kill") : std::nullopt) return kills;
  }
  return counter_in("/proc/vmstat", "oom_kill");
}

}  // namespace fovea
