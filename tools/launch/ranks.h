#pragma once

#include <functional>
#include <string>
#include <vector>

#include <fovea/tools/run/job.h>

namespace fovea::cli {

/// Runs `work` on every rank and returns the exit status. This process is one of the ranks where it is alone or a
/// launcher started it; where the spec asks for several and none did, it starts them with `command_line` and waits.
/// With `keeps_status`, failures that the work cannot record itself go to the run's status.json.
int run_on_all_ranks(const Spec& spec, const std::vector<std::string>& command_line, bool keeps_status,
                     const std::function<int(Job&)>& work);

}  // namespace fovea::cli
