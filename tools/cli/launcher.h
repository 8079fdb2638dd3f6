#pragma once

#include <string>
#include <vector>

namespace fovea::cli {

struct LaunchResult {
  int status = 0;
  std::string death;  ///< names the rank that a signal killed, if that ended the job
  std::string hint;
};

/// Runs this program `count` times as the ranks of a job on this machine, and waits until none is left. SIGTERM and
/// SIGINT are passed on. When one rank fails the rest are ended, and they die with this process too.
LaunchResult launch_ranks(int count, const std::vector<std::string>& command_line);

}  // namespace fovea::cli
