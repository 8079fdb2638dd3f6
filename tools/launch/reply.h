#pragma once

#include <exception>

#include <fovea/core/base/tree.h>

// The Python module starts the program with FOVEA_REPLY_FILE set, and reads from that file how the command ended.
// Each line is a JSON object with the key "result" or "error". Its overrides come as a JSON list in the file that
// FOVEA_OVERRIDES_FILE names, since a list of classes can be longer than an argument may be.
namespace fovea::cli {

bool has_caller();

std::vector<std::string> callers_overrides();

/// Does nothing without a caller.
void reply_result(const Tree& result);

/// Returns whether a caller has been told.
bool reply_error(const std::exception& error);

/// The error as the module raises it: its message, its hint, and whether the input was at fault.
Tree error_for_caller(const std::exception& error);

/// Asks for SIGTERM when the caller dies, so that a run saves and ends with it.
void stop_with_caller();

}  // namespace fovea::cli
