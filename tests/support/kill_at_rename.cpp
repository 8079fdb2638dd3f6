// Preloaded into a program, it kills that just before the rename whose number is KILL_AT_RENAME, when a file is whole
// but does not have its name yet.
#include <atomic>
#include <csignal>
#include <cstdlib>

#include <sys/syscall.h>
#include <unistd.h>

extern "C" int rename(const char* from, const char* to) {
  static std::atomic<long> renames = 0;
  const char* fatal = std::getenv("KILL_AT_RENAME");
  if (fatal != nullptr && ++renames == std::strtol(fatal, nullptr, 10)) kill(getpid(), SIGKILL);
  return static_cast<int>(syscall(SYS_rename, from, to));
}
