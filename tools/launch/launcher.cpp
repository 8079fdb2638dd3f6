#include <csignal>
#include <cstring>
#include <map>
#include <optional>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/host.h>
#include <fovea/core/distributed/sockets.h>
#include <fovea/tools/launch/death.h>
#include <fovea/tools/launch/launcher.h>
#include <fovea/tools/launch/process.h>
#include <fovea/tools/launch/supervisor.h>

namespace fovea::cli {
namespace {

/// How long the others get, after one rank has exited with a failure, to say their part and leave by themselves.
constexpr double grace_seconds = 5;

volatile std::sig_atomic_t signal_to_pass_on = 0;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> rank_environment(int rank, int count, const ListeningSocket& store) {
  const std::map<std::string, std::string> own{{"RANK", std::to_string(rank)},
                                               {"LOCAL_RANK", std::to_string(rank)},
                                               {"WORLD_SIZE", std::to_string(count)},
                                               {"LOCAL_WORLD_SIZE", std::to_string(count)},
                                               {"MASTER_ADDR", "127.0.0.1"},
                                               {"MASTER_PORT", std::to_string(store.port)},
                                               {"TORCHELASTIC_USE_AGENT_STORE", "False"},
                                               {"FOVEA_STORE_SOCKET", std::to_string(store.descriptor.get())},
                                               {"FOVEA_LAUNCHER_PID", std::to_string(getpid())}};
  std::vector<std::string> variables;
  for (const auto& [name, value] : own) variables.push_back(fmt::format("{}={}", name, value));
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    if (!own.contains(std::string(*inherited, std::strcspn(*inherited, "=")))) variables.emplace_back(*inherited);
  }
  return variables;
}

pid_t start_rank(int rank, int count, std::vector<std::string> command_line, const ListeningSocket& store) {
  std::vector<std::string> variables = rank_environment(rank, count, store);
  const std::vector<char*> arguments = pointers_to(command_line);
  const std::vector<char*> environment = pointers_to(variables);
  const Path program = std::filesystem::read_symlink("/proc/self/exe");  // by its name, which ps then shows
  const pid_t launcher = getpid();
  const pid_t child = fork();
  if (child < 0) throw RunError(fmt::format("rank {} cannot be started: {}", rank, system_message(errno)));
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (rank == 0) fcntl(store.descriptor.get(), F_SETFD, 0);
  if (getppid() == launcher) execve(program.c_str(), arguments.data(), environment.data());
  _exit(127);
}

LaunchResult result_of_exit(int rank, int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const Death death = explain_death(fmt::format("rank {}", rank), wait_status, {}, /*can_resume=*/false);
    return {.status = death.status, .crashed = death.is_crash, .death = death.error};
  }
  const int status = WEXITSTATUS(wait_status);
  if (status == ended_by_library_status) return {1, true};
  if (status == 127)
    return {.status = status, .crashed = false, .death = RunError(fmt::format("rank {} could not be started", rank))};
  return {status, status > 128 && !asks_to_stop(status - 128)};
}

}  // namespace

LaunchResult launch_ranks(int count, const std::vector<std::string>& command_line) {
  std::map<pid_t, int> running;
  {
    const ListeningSocket store = listen_on_loopback(0);
    for (int rank = 0; rank < count; ++rank) running[start_rank(rank, count, command_line, store)] = rank;
  }
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    if (number == SIGHUP && is_ignored(number)) continue;
    static_cast<void>(std::signal(number, [](int received) { signal_to_pass_on = received; }));
  }
  const auto signal_all = [&](int number) {
    for (const auto& entry : running) kill(entry.first, number);
  };

  LaunchResult result;
  std::optional<Stopwatch> since_failure;
  while (!running.empty()) {
    if (const int number = signal_to_pass_on; number != 0) {
      signal_to_pass_on = 0;
      signal_all(number);
    }
    if (since_failure && (result.death || since_failure->seconds() > grace_seconds)) signal_all(SIGKILL);
    int wait_status = 0;
    const auto ended = running.find(waitpid(-1, &wait_status, WNOHANG));
    if (ended == running.end()) {
      usleep(20'000);
      continue;
    }
    // The others may notice a crash, and leave, before its own supervisor does.
    const LaunchResult own = result_of_exit(ended->second, wait_status);
    if (!since_failure || (own.crashed && !result.crashed && since_failure->seconds() <= grace_seconds)) result = own;
    if (!since_failure && result.status != 0) since_failure.emplace();
    running.erase(ended);
  }
  return result;
}

}  // namespace fovea::cli
