#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/base/error.h>

namespace fovea::cli {

struct LaunchResult {
  int status = 0;
  bool crashed = false;
  std::optional<RunError> death;  ///< of a rank whose supervisor could not tell of it
};

/// Runs this program `count` times as the ranks of a job on this machine, and waits until none is left. Requests
/// to stop are passed on. When one rank fails the rest are ended, and they die with this process too.
LaunchResult launch_ranks(int count, const std::vector<std::string>& command_line);

}  // namespace fovea::cli
