#include <csignal>

#include <fmt/format.h>
#include <sys/prctl.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/utf8.h>
#include <fovea/tools/launch/process.h>
#include <fovea/tools/launch/reply.h>

namespace fovea::cli {
namespace {

std::optional<std::string> reply_file() { return environment_variable("FOVEA_REPLY_FILE"); }

void append_reply(const char* key, const Tree& value) {
  append_to_file(reply_file().value(), to_json(Tree::map({{key, value}})) + "\n");
}

}  // namespace

bool has_caller() { return reply_file().has_value(); }

std::vector<std::string> callers_overrides() {
  const std::optional<std::string> file = environment_variable("FOVEA_OVERRIDES_FILE");
  if (!file) return {};
  const Tree list = parse_json(read_file(*file), *file);
  std::vector<std::string> words;
  for (const Tree& word : list.items()) words.push_back(word.text());
  return words;
}

void reply_result(const Tree& result) {
  if (has_caller()) append_reply("result", result);
}

bool reply_error(const std::exception& error) {
  if (!has_caller()) return false;
  try {
    append_reply("error", error_for_caller(error));
    return true;
  } catch (const Error&) {
    return false;  // as on a full disk; it is printed instead
  }
}

Tree error_for_caller(const std::exception& error) {
  std::string message = message_of(error);
  std::string hint = hint_of(error);
  if (const auto* several = dynamic_cast<const InputErrors*>(&error)) {
    message = fmt::format("there are {} errors\n{}", several->all().size(), describe(error));
    hint.clear();
  }
  return Tree::map(
      {{"message", printable(message)}, {"hint", printable(hint)}, {"bad_input", exit_status_of(error) == 2}});
}

void stop_with_caller() {
  const bool is_rank = environment_variable("FOVEA_LAUNCHER_PID").has_value();  // those die with their launcher
  if (has_caller() && !is_rank) prctl(PR_SET_PDEATHSIG, SIGTERM);
}

}  // namespace fovea::cli
