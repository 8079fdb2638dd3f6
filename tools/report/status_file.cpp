#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/tools/report/status_file.h>

namespace fovea {
namespace {

constexpr std::array status_words{"STARTED", "RUNNING", "SUCCESS", "FAILURE"};

bool defers_failures = false;

Path status_path(const Path& results_dir) { return results_dir / "status.json"; }

/// The last line, if it tells of a failure.
std::optional<Tree> last_failure(const Path& results_dir) {
  if (!std::filesystem::exists(status_path(results_dir))) return std::nullopt;
  const std::vector<std::string> lines = lines_of(read_file(status_path(results_dir)));
  if (lines.empty() || !lines.back().ends_with("\"}") ||
      lines.back().find(R"("verbosity": "ERROR")") == std::string::npos)
    return std::nullopt;
  return parse_json(lines.back(), "status.json");
}

/// As it does after a write that a kill or a full disk cut short.
bool ends_in_mid_line(const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return false;
  const InputFile file(path);
  char last = '\n';
  if (file.size() > 0) file.read(file.size() - 1, &last, 1);
  return last != '\n';
}

void repeat_lasting_keys(const Path& path, Tree& details) {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return;
  const InputFile file(path);
  std::string tail(std::min<size_t>(file.size(), 1 << 20), '\0');
  file.read(file.size() - tail.size(), tail.data(), tail.size());
  if (!tail.ends_with("\"}\n")) return;
  try {
    const Tree last = parse_json(tail.substr(tail.rfind('\n', tail.size() - 2) + 1), "status.json");
    for (const char* key : {"graphical", "kpi", "categorical"}) {
      if (last.find(key) != nullptr && details.find(key) == nullptr) details.add(key, last.at(key));
    }
  } catch (const InputError&) {
    return;  // the line is another program's
  }
}

void without_throwing(const std::function<void()>& write) {
  try {
    write();
  } catch (const std::exception& error) {
    log::warn("status.json was not updated: {}", error.what());
  }
}

}  // namespace

void append_status(const Path& results_dir, Status status, const std::string& message, Tree details) {
  if (status != Status::started) repeat_lasting_keys(status_path(results_dir), details);
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  // The forms of date and time are those that watchers of TAO's status.json parse.
  details.set("date", fmt::format("{}/{}/{}", local.tm_mon + 1, local.tm_mday, local.tm_year + 1900));
  details.set("time", fmt::format("{}:{}:{}", local.tm_hour, local.tm_min, local.tm_sec));
  details.set(
      "status",
      status_words[static_cast<size_t>(status == Status::failure && defers_failures ? Status::running : status)]);
  details.set("verbosity", status == Status::failure ? "ERROR" : "INFO");
  details.set("message", message);
  // The reserve lets the last line say that the disk is full.
  const Path path = status_path(results_dir);
  append_to_file(path, (ends_in_mid_line(path) ? "\n" : "") + to_json(details) + "\n", /*reserve=*/1 << 16);
}

bool has_ever_succeeded(const Path& results_dir) {
  return exists(status_path(results_dir)) &&
         read_file(status_path(results_dir)).find(R"("status": "SUCCESS")") != std::string::npos;
}

void defer_failures(bool defers) { defers_failures = defers; }

void confirm_deferred_failure(const Path& results_dir) {
  defer_failures(false);
  without_throwing([&] {
    const auto failure = last_failure(results_dir);
    if (failure && failure->at("status").text() == "RUNNING")
      append_status(results_dir, Status::failure, failure->at("message").text());
  });
}

void close_status_of_dead_run(const Path& results_dir, const std::string& message) {
  without_throwing([&] {
    if (last_failure(results_dir)) return;
    make_folder(results_dir);
    append_status(results_dir, Status::failure, message);
  });
}

void record_failure_to_start(const Path& results_dir, const std::string& message) {
  without_throwing([&] {
    const FolderLock lock(results_dir);
    append_status(results_dir, Status::failure, message);
  });
}

}  // namespace fovea
