#include <array>
#include <ctime>
#include <fstream>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/core/base/version.h>
#include <fovea/tools/workflows/run_folder.h>

namespace fovea {

RunFolder::RunFolder(const Path& path)
    : path_(path), lock_(path), listener_([this](log::Level level, std::string_view message) {
        append_to_log(path_, fmt::format("{}{}", level == log::Level::warning ? "warning: " : "", message));
      }) {
  AtomicFile::remove_leftovers(path);
  AtomicFile::remove_leftovers(path / "checkpoints");
  append_status(path, Status::started, fmt::format("Fovea {} started", version()));
  log::info("Fovea {}: results go to {}", version(), path.string());
}

// A stream, which does not throw: a disk that cannot take the log is reported by the next status line or checkpoint.
void append_to_log(const Path& results_dir, std::string_view line) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> stamp{};
  const size_t length = std::strftime(stamp.data(), stamp.size(), "%F %T ", localtime_r(&now, &local));
  std::ofstream(results_dir / "train.log", std::ios::app)
      << std::string_view(stamp.data(), length) << printable(line) << '\n';
}

void RunFolder::close(Status status, const std::string& message) const {
  append_to_log(path_, message);
  append_status(path_, status, message);
}

void RunFolder::close_after(const std::exception_ptr& failure) const {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    append_to_log(path_, describe(error));
    close_status_of_dead_run(path_, message_of(error));
  }
}

}  // namespace fovea
