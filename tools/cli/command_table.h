#pragma once

#include <span>

#include <fovea/tools/cli/arguments.h>

// NOLINTNEXTLINE(readability-identifier-naming)
namespace CLI {
class App;
}

namespace fovea::cli {

struct Command {
  const char* name;
  const char* help;
  int (*run)(const Arguments&);
  void (*add_options)(CLI::App&, Arguments&);
};

std::span<const Command> commands();

}  // namespace fovea::cli
