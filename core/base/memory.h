#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <fovea/core/base/files.h>

namespace fovea {

/// "1.5 GB" or "320 MB".
std::string format_bytes(double bytes);

/// The most memory that this process has held so far, in bytes.
int64_t peak_memory();

struct MemoryLimit {
  int64_t bytes = 0;
  std::string owner;  ///< "the machine" or "its cgroup"
};

/// The least of the machine's memory and the limits of this process's cgroup and those above it.
MemoryLimit memory_limit();

/// How many processes the kernel has killed for memory: in this process's cgroup, or else on the machine.
std::optional<int64_t> kills_for_memory();

/// This process's folder in the memory controller's hierarchy, of either cgroup version.
std::optional<Path> memory_cgroup();

}  // namespace fovea
