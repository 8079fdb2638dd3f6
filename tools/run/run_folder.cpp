#include <array>
#include <ctime>
#include <fstream>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/outputs.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/core/base/version.h>
#include <fovea/core/io/yaml.h>
#include <fovea/tools/run/run_folder.h>

namespace fovea {
namespace {

constexpr std::string_view results_announcement = ": results go to ";

/// Of format 1, which kept no list: it has every key, an absolute path and no comment, and lies in a run.
bool is_resolved_spec(const Path& path) {
  if (exists(path.parent_path() / ".fovea-spec") || !exists(path.parent_path() / "checkpoints")) return false;
  try {
    const std::string text = read_file(path);
    const bool has_comment = text.find(" #") != std::string::npos || text.find("\n#") != std::string::npos;
    return (text.starts_with("results_dir: /") || text.starts_with("results_dir: \"/")) && !has_comment &&
           read_yaml(path).find_path("train.rank_timeout") != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void write_resolved_spec(const Spec& spec) {
  Outputs outputs(spec.results_dir, "spec", is_resolved_spec);
  write_file(outputs.place_for(spec.results_dir / "spec.yaml"), spec_to_yaml(spec));
}

Path resolved_spec_in(const Path& results_dir) {
  const Path beside_the_users = results_dir / "spec.fovea.yaml";
  return exists(beside_the_users) ? beside_the_users : results_dir / "spec.yaml";
}

bool run_was_at(const Path& results_dir, const Path& earlier) {
  const Path log_file = results_dir / "train.log";
  std::error_code ignored;
  return is_regular_file(log_file, ignored) && !equivalent(results_dir, earlier, ignored) &&
         read_file(log_file).find(fmt::format("{}{}\n", results_announcement, printable(earlier.string()))) !=
             std::string::npos;
}

RunFolder::RunFolder(const Path& path)
    : path_(path), lock_(path), listener_([this](log::Level level, std::string_view message) {
        if (!append_to_log(path_, fmt::format("{}{}", level == log::Level::warning ? "warning: " : "", message)))
          log_is_whole_ = false;
      }) {
  AtomicFile::remove_leftovers(path);
  AtomicFile::remove_leftovers(path / "checkpoints");
  append_status(path, Status::started, fmt::format("Fovea {} started", version()));
  log::info("Fovea {}{}{}", version(), results_announcement, path.string());
}

bool append_to_log(const Path& results_dir, std::string_view line) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> stamp{};
  const size_t length = std::strftime(stamp.data(), stamp.size(), "%F %T ", localtime_r(&now, &local));
  std::ofstream file(results_dir / "train.log", std::ios::app);
  file << std::string_view(stamp.data(), length) << printable(line) << '\n';
  return file.flush().good();
}

void RunFolder::close(Status status, const std::string& message) const {
  if (!append_to_log(path_, message) || !log_is_whole_)
    throw RunError(
        fmt::format("{}: could not be written in full; the checkpoints are whole", (path_ / "train.log").string()),
        "check the disk's free space and the file's permissions");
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
