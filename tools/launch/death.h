#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <fovea/core/base/error.h>

namespace fovea::cli {

struct Death {
  RunError error;
  int status = 1;
  bool is_crash = true;  ///< false where somebody asked for it
};

struct MemoryAtDeath {
  int64_t peak_bytes = 0;      ///< 0 where unknown
  bool kernel_killed = false;  ///< whether the kernel has killed a process for memory meanwhile
};

/// Why the process `who` ended, where it gave no reason itself.
Death explain_death(const std::string& who, int wait_status, const MemoryAtDeath& memory, bool can_resume);

/// The same where CUDA's `error` has left the GPU unusable to the process.
Death explain_gpu_error(const std::string& who, const std::string& error, bool can_resume);

/// Whether the signal is a request to stop.
bool asks_to_stop(int signal_number);

/// A line for each of the addresses, which must be this process's. The first, a signal handler's, are left out.
std::string describe_backtrace(std::span<void* const> frames);

}  // namespace fovea::cli
