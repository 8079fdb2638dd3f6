#pragma once

#include <string>

namespace fovea::log {

/// Whether long work draws a bar, which needs standard error to be a terminal. Unless it is set, it logs lines.
void set_draws_bars(bool draws);
bool draws_bars();
inline constexpr double seconds_between_progress_lines = 15;

/// Shows `line` at the foot of a terminal until the next call; messages scroll above it. Empty removes it.
void set_status_line(std::string line);

}  // namespace fovea::log
