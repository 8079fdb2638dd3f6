#include <csignal>
#include <cstring>

#include <c10/util/Type.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <fovea/core/base/host.h>
#include <fovea/core/base/memory.h>
#include <fovea/core/base/version.h>
#include <fovea/tools/launch/death.h>

namespace fovea::cli {

bool asks_to_stop(int signal_number) {
  return std::ranges::count(std::array{SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU}, signal_number) > 0;
}

Death explain_death(const std::string& who, int wait_status, const MemoryAtDeath& memory, bool can_resume) {
  const std::string resumes = can_resume ? "the same command resumes the run" : "";
  const auto with_resuming = [&](const std::string& hint) { return can_resume ? hint + "; " + resumes : hint; };
  if (WIFEXITED(wait_status)) {
    return {
        RunError(fmt::format("{} was ended by a library that it uses, with status {}", who, WEXITSTATUS(wait_status)),
                 with_resuming("that library may have said why above"))};
  }
  const int number = WTERMSIG(wait_status);
  const std::string signal_name = fmt::format("signal {} ({})", number, strsignal(number));
  const int status = 128 + number;
  if (asks_to_stop(number))
    return {.error = RunError(fmt::format("{} was stopped by {}", who, signal_name), resumes),
            .status = status,
            .is_crash = false};
  if (number != SIGKILL) {
    const std::string hint =
        number == SIGBUS ? "a file that it had mapped may have changed, as when a program is replaced on a network disk"
        : number == SIGILL
            ? "this build may need instructions that this CPU lacks"
            : fmt::format("this is a fault in Fovea {} or in a library; please report it with the backtrace",
                          version());
    return {RunError(fmt::format("{} crashed with {}", who, signal_name), with_resuming(hint)), status};
  }
  const MemoryLimit limit = memory_limit();
  const std::string figures =
      memory.peak_bytes == 0
          ? ""
          : fmt::format("; its peak was {}, and {} allows {}", format_bytes(static_cast<double>(memory.peak_bytes)),
                        limit.owner, format_bytes(static_cast<double>(limit.bytes)));
  if (memory.kernel_killed)
    return {
        RunError(fmt::format("{} was killed because memory ran out{}", who, figures), with_resuming(host_memory_hint)),
        status};
  return {RunError(fmt::format("{} was killed by {}{}", who, signal_name, figures),
                   with_resuming("a person, a scheduler or a memory watchdog sent that")),
          status};
}

Death explain_gpu_error(const std::string& who, const std::string& error, bool can_resume) {
  return {RunError(fmt::format("{} lost its GPU: {}", who, error),
                   fmt::format("CUDA_LAUNCH_BLOCKING=1 shows which call fails, and dmesg a faulty card{}",
                               can_resume ? "; the same command resumes the run" : ""))};
}

std::string describe_backtrace(std::span<void* const> frames) {
  constexpr size_t handler_frames = 2;
  std::string text;
  for (size_t index = handler_frames; index < frames.size(); ++index) {
    Dl_info info{};
    const bool is_known = dladdr(frames[index], &info) != 0;
    text += fmt::format("{}  #{} {}+{:#x} {:.120}\n", text.empty() ? "backtrace:\n" : "", index - handler_frames,
                        is_known ? Path(info.dli_fname).filename().string() : "?",
                        reinterpret_cast<uintptr_t>(frames[index]) - reinterpret_cast<uintptr_t>(info.dli_fbase),
                        info.dli_sname != nullptr ? c10::demangle(info.dli_sname) : "");
  }
  return text;
}

}  // namespace fovea::cli
