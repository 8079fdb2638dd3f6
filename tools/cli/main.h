#pragma once

#include <string>

namespace fovea {

/// Fovea's command line, for a program's `main` to return. With `command`, the program is that command alone.
///
/// Unlike the rest of the library it takes the process over: it forks a supervised worker, and so must be called
/// before any thread exists; it sets thread counts and signal handlers, starts this program again for each rank, and
/// exits where a job of several ranks hangs.
int main(int argc, char** argv, const std::string& command = {});

}  // namespace fovea
