#include <iostream>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/version.h>
#include <fovea/core/io/encryption.h>
#include <fovea/tools/cli/command_table.h>
#include <fovea/tools/cli/commands.h>
#include <fovea/tools/cli/key.h>
#include <fovea/tools/cli/main.h>
#include <fovea/tools/launch/process.h>
#include <fovea/tools/launch/reply.h>
#include <fovea/tools/launch/supervisor.h>
#include <fovea/tools/report/status_file.h>
#include <fovea/tools/tao/commands.h>

namespace fovea {
namespace {

using cli::Arguments;
using cli::Command;

int reporting_errors(const std::function<int()>& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    return cli::report(error);
  }
}

/// Training keeps its own status.json, and a rank's is kept by the process that started it.
int run_watched(const Command& command, const Arguments& arguments) {
  const std::optional<Path> folder = cli::watched_folder(arguments);
  if (!folder || command.run == cli::train || environment_variable("FOVEA_LAUNCHER_PID")) return command.run(arguments);
  make_folder(*folder);
  append_status(*folder, Status::started, fmt::format("{} started", command.name));
  cli::note_run(*folder, 0);
  try {
    const int status = command.run(arguments);
    append_status(*folder, status == 0 ? Status::success : Status::failure,
                  fmt::format("{} {}", command.name, status == 0 ? "finished" : "failed"));
    return status;
  } catch (const std::exception& error) {
    close_status_of_dead_run(*folder, message_of(error));
    throw;
  }
}

int parse_and_run(const std::vector<std::string>& words, const std::string& only_command) {
  Arguments arguments{.command_line = words};
  CLI::App app("Fovea trains, evaluates and exports computer-vision networks.", Path(words.at(0)).filename());
  const Command* chosen = nullptr;
  std::vector<std::string> names;
  for (const Command& command : cli::commands()) {
    names.emplace_back(command.name);
    if (!only_command.empty() && only_command != command.name) continue;
    CLI::App& parser = only_command.empty() ? *app.add_subcommand(command.name) : app;
    parser.description(command.help);
    command.add_options(parser, arguments);
    parser.callback([&] { chosen = &command; });
    if (&parser != &app) parser.set_version_flag("--version", "fovea " + std::string(version()));
  }
  if (only_command.empty()) app.footer(std::string("TAO's form works too, as in: ") + tao::example_command);
  app.set_version_flag("--version", "fovea " + std::string(version()));
  app.require_subcommand(0, 1);
  if (only_command.empty() && words.size() > 1 && !words[1].starts_with('-') &&
      std::ranges::count(names, words[1]) == 0) {
    const std::string near_network = suggest(words[1], tao::command_names(), "");
    throw InputError("there is no command '" + words[1] + "'", near_network.starts_with("did you mean")
                                                                   ? near_network
                                                                   : suggest(words[1], names, "the commands"));
  }
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what(), "--help lists the options");
  }
  if (chosen == nullptr) {
    std::cerr << app.help();
    throw InputError("a command is needed");
  }
  if (const auto password = environment_variable("FOVEA_KEY")) arguments.key = make_key(*password);
  for (const std::string& word : arguments.mount_words) arguments.mounts.add(word);
  if (arguments.tao_network) arguments.mounts = arguments.mounts.or_found(arguments.spec.value_or(""));
  arguments.command = chosen->name;
  return run_watched(*chosen, arguments);
}

}  // namespace

int main(int argc, char** argv, const std::string& command) {
  const pid_t first_process = getpid();
  bool is_in_taos_form = false;
  const int status = reporting_errors([&] {
    cli::open_closed_streams();
    cli::stop_with_caller();
    std::vector<std::string> words = cli::take_key(argc, argv);
    if (const auto translated = command.empty() ? tao::translate_command(words) : std::nullopt) {
      words = *translated;
      is_in_taos_form = true;
    }
    const auto work = [&] {
      cli::prepare_process();
      const int own = parse_and_run(words, command);
      if (!std::cout.flush()) throw RunError("the results cannot be written to standard output");
      return own;
    };
    return cli::supervise([&] { return reporting_errors(work); });
  });
  if (is_in_taos_form && getpid() == first_process)
    std::cout << "Execution status: " << (status == 0 ? "PASS" : "FAIL") << '\n';
  return status;
}

}  // namespace fovea
