#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

struct ChildResult {
  int wait_status = 0;
  std::string output;  ///< of both streams
  int64_t peak_bytes = 0;
  bool killed_for_memory = false;
};

/// Runs a program with no shell and no input, and without FOVEA_KEY. It dies with this process. With `label`, its time,
/// memory and latest line are shown meanwhile.
ChildResult run_child(const Path& program, std::vector<std::string> arguments, const std::string& label = {});

/// The executable file that `name` is, or that PATH has of that name.
std::optional<Path> find_program(const std::string& name);

}  // namespace fovea
