#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <iostream>
#include <span>

#include <execinfo.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/memory.h>
#include <fovea/core/base/text.h>
#include <fovea/tools/launch/death.h>
#include <fovea/tools/launch/process.h>
#include <fovea/tools/launch/supervisor.h>
#include <fovea/tools/report/status_file.h>
#include <fovea/tools/run/run_folder.h>

namespace fovea::cli {

namespace {

/// In memory that supervisor and worker share.
struct Notes {
  std::array<char, PATH_MAX> results_dir{};
  std::array<char, PATH_MAX> scratch{};
  std::array<char, 1024> gpu_error{};
  int max_restarts = 0;
  int rank = -1;
  bool explained = false;
  bool rank_crashed = false;
  bool lacked_memory = false;
  std::atomic_flag tracing;
  int depth = 0;
  std::array<void*, 48> frames{};  ///< the worker is a fork, so its addresses are the supervisor's too
};

Notes unshared_notes;
Notes* notes = &unshared_notes;

constexpr std::array passed_on{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

void keep_backtrace(int number) {
  if (notes->tracing.test_and_set()) pause();  // another thread crashed first, and ends the process
  notes->depth = backtrace(notes->frames.data(), static_cast<int>(notes->frames.size()));
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

std::terminate_handler usual_terminate = nullptr;

[[noreturn]] void end_for_lack_of_memory() {
  notes->lacked_memory = true;
  _exit(1);
}

// After a fault in a kernel, every call of CUDA repeats that error. Unwinding then frees tensors whose deleters call
// CUDA and throw, which ends the process here, and the error that they met is the one to report. An allocation
// that fails where nothing may throw ends here too.
[[noreturn]] void end_with_known_error() {
  if (errno == ENOMEM && !std::current_exception()) end_for_lack_of_memory();  // there was none for the exception
  try {
    if (const std::exception_ptr failure = std::current_exception()) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    const std::string first_line = split(message_of(error), '\n')[0];
    if (first_line.starts_with("CUDA error")) {
      first_line.copy(notes->gpu_error.data(), notes->gpu_error.size() - 1);
      _exit(1);
    }
    if (hint_of(error) == host_memory_hint) end_for_lack_of_memory();
  } catch (...) {
    usual_terminate();
  }
  usual_terminate();
  std::abort();
}

void become_worker(pid_t supervisor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) _exit(1);
  backtrace(notes->frames.data(), 1);  // the first call loads a library, which a handler must not
  usual_terminate = std::set_terminate(end_with_known_error);
  static std::array<char, 1 << 17> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = keep_backtrace;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(number, &action, nullptr);
}

struct Ending {
  int wait_status = 0;
  int64_t peak_bytes = 0;
  bool stop_was_asked = false;
};

/// `signals` must be blocked. It also waits for what the worker left behind, which dies with it.
Ending wait_for(pid_t worker, const sigset_t& signals) {
  Ending ending;
  rusage usage{};
  while (wait4(worker, &ending.wait_status, WNOHANG, &usage) == 0) {
    const int number = sigwaitinfo(&signals, nullptr);
    if (number <= 0 || number == SIGCHLD) continue;
    ending.stop_was_asked = true;
    kill(worker, number);
  }
  for (const Stopwatch patience; waitpid(-1, nullptr, WNOHANG) >= 0 && patience.seconds() < 30;) usleep(2000);
  ending.peak_bytes = int64_t{1024} * usage.ru_maxrss;
  return ending;
}

void record(const Death& death, const std::string& backtrace_text) {
  const Path folder = notes->results_dir.data();
  if (folder.empty()) return;
  try {
    // A rank's folder is locked by its own job, and any other lock is another run's.
    std::optional<FolderLock> lock;
    if (notes->rank < 0) lock.emplace(folder);
    append_to_log(folder, backtrace_text + describe(death.error));
    defer_failures(notes->max_restarts > 0);
    append_status(folder, Status::failure, death.error.what());
  } catch (const std::exception& error) {
    log::warn("status.json was not updated: {}", error.what());
  }
}

/// Returns the exit status, or nothing to start the work again.
std::optional<int> conclude(const Ending& ending, bool killed_for_memory, int restarts_so_far) {
  const bool may_restart = notes->rank < 0 && restarts_so_far < notes->max_restarts && !ending.stop_was_asked;
  if (WIFEXITED(ending.wait_status) && notes->explained)
    return notes->rank_crashed && may_restart ? std::nullopt : std::optional(WEXITSTATUS(ending.wait_status));

  const std::string who = notes->rank < 0 ? "Fovea" : fmt::format("rank {}", notes->rank);
  const bool can_resume = notes->results_dir[0] != '\0';
  const Death death =
      notes->lacked_memory
          ? Death{.error = RunError(who + " ran out of memory: the system refused an allocation", host_memory_hint),
                  .status = 1,
                  .is_crash = false}
      : notes->gpu_error[0] != '\0'
          ? explain_gpu_error(who, notes->gpu_error.data(), can_resume)
          : explain_death(who, ending.wait_status, {ending.peak_bytes, killed_for_memory}, can_resume);
  const bool restarts = may_restart && death.is_crash;
  const std::string trace = describe_backtrace(std::span(notes->frames).first(notes->depth));
  record(death, trace);
  std::error_code ignored;
  if (notes->scratch[0] != '\0') std::filesystem::remove_all(notes->scratch.data(), ignored);
  std::cerr << (isatty(STDERR_FILENO) == 1 ? "\n" : "") + trace;
  report(death.error);
  if (WIFEXITED(ending.wait_status) && environment_variable("FOVEA_LAUNCHER_PID")) return ended_by_library_status;
  return restarts ? std::nullopt : std::optional(death.status);
}

}  // namespace

int supervise(const std::function<int()>& work) {
  if (environment_variable("FOVEA_SUPERVISOR") == "0") return work();
  void* shared = mmap(nullptr, sizeof(Notes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // ignored, it would discard the worker's status
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : passed_on) {
    if (!is_ignored(number)) sigaddset(&signals, number);
  }
  sigaddset(&signals, SIGCHLD);
  sigset_t blocked = signals;
  sigaddset(&blocked, SIGPIPE);
  sigset_t before;
  sigprocmask(SIG_BLOCK, &blocked, &before);

  const pid_t supervisor = getpid();
  for (int restarts = 0; true; ++restarts) {
    notes = new (shared) Notes;
    const std::optional<int64_t> kills_before = kills_for_memory();
    const pid_t worker = fork();
    if (worker < 0) throw RunError("the worker process cannot be started: " + system_message(errno));
    if (worker == 0) {
      become_worker(supervisor);
      sigprocmask(SIG_SETMASK, &before, nullptr);
      const int status = work();
      notes->explained = true;
      return status;
    }
    const Ending ending = wait_for(worker, signals);
    if (const auto status = conclude(ending, kills_for_memory() > kills_before, restarts)) {
      if (notes->rank < 0 && notes->max_restarts > 0) confirm_deferred_failure(notes->results_dir.data());
      return *status;
    }
    log::warn("starting again from the last checkpoint: restart {} of {}", restarts + 1, notes->max_restarts);
  }
}

void note_run(const Path& results_dir, int max_restarts) {
  notes->results_dir = {};
  if (!results_dir.empty())
    std::filesystem::absolute(results_dir).native().copy(notes->results_dir.data(), PATH_MAX - 1);
  notes->max_restarts = max_restarts;
  defer_failures(max_restarts > 0 && notes != &unshared_notes);
}

void note_scratch(const Path& folder) { folder.native().copy(notes->scratch.data(), PATH_MAX - 1); }

void note_rank(int rank) { notes->rank = rank; }

void note_crashed_rank() { notes->rank_crashed = true; }

void exit_explained(int status) {
  notes->explained = true;
  _exit(status);
}

}  // namespace fovea::cli
