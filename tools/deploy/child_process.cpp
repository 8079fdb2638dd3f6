#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/memory.h>
#include <fovea/core/base/status_line.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/tools/deploy/child_process.h>

namespace fovea {

namespace {

void show_progress(const std::string& label, pid_t child, double seconds, std::string_view output) {
  int64_t resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", child)) >> resident_pages >> resident_pages;
  output = output.substr(0, output.find_last_not_of("\r\n") + 1);
  log::info("{}: {}, {}; {:.100}", label, format_duration(seconds),
            format_bytes(static_cast<double>(resident_pages * getpagesize())),
            printable(output.substr(output.rfind('\n') + 1)));
}

}  // namespace

ChildResult run_child(const Path& program, std::vector<std::string> arguments, const std::string& label) {
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> words;
  for (std::string& word : arguments) words.push_back(word.data());
  words.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("FOVEA_KEY=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunError("no pipe can be made: " + system_message(errno));
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const std::optional<int64_t> kills_before = kills_for_memory();
  const pid_t child = fork();
  if (child < 0) throw RunError(fmt::format("{} cannot be started: {}", program.string(), system_message(errno)));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(nothing.get(), STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(writing.get(), stream);
    execve(words[0], words.data(), variables.data());
    _exit(127);
  }
  writing = Descriptor();

  ChildResult result;
  const Stopwatch since_start;
  Stopwatch since_line;
  std::array<char, 65536> buffer{};
  for (pollfd waiting{.fd = reading.get(), .events = POLLIN, .revents = 0}; true;) {
    if (poll(&waiting, 1, 1000) > 0) {
      const ssize_t count = read(reading.get(), buffer.data(), buffer.size());
      if (count == 0 || (count < 0 && errno != EINTR)) break;
      result.output.append(buffer.data(), std::max<ssize_t>(count, 0));
    }
    if (label.empty() || since_line.seconds() < log::seconds_between_progress_lines) continue;
    show_progress(label, child, since_start.seconds(), result.output);
    since_line = {};
  }
  rusage usage{};
  while (wait4(child, &result.wait_status, 0, &usage) < 0 && errno == EINTR) {
  }
  result.peak_bytes = int64_t{1024} * usage.ru_maxrss;
  result.killed_for_memory = WIFSIGNALED(result.wait_status) && kills_for_memory() > kills_before;
  return result;
}

std::optional<Path> find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder :
       is_path ? std::vector<std::string>{""} : split(environment_variable("PATH").value_or(""), ':')) {
    Path path = Path(folder) / name;
    std::error_code ignored;
    if ((is_path || !folder.empty()) && is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace fovea
