#include <algorithm>

#include <fmt/format.h>

#include <fovea/core/base/text.h>
#include <fovea/data/problems.h>

namespace fovea {

void Problems::add(std::string kind, const Path& image, const InputError& error) {
  const std::scoped_lock lock(mutex_);
  errors_.push_back({.kind = std::move(kind), .message = error.what(), .hint = error.hint(), .image = image});
  spoilt_.insert(image.native());
}

bool Problems::attempt(const std::string& kind, const Path& image, const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const InputError& error) {
    add(kind, image, error);
    return false;
  }
}

void Problems::warn(std::string kind, std::string message, std::string hint, Path file) {
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(
      {.kind = std::move(kind), .message = std::move(message), .hint = std::move(hint), .image = std::move(file)});
}

bool Problems::is_spoilt(const Path& image) const {
  const std::scoped_lock lock(mutex_);
  return spoilt_.contains(image.native());
}

size_t Problems::spoilt_samples() const {
  const std::scoped_lock lock(mutex_);
  return spoilt_.size();
}

std::vector<Problem> Problems::errors() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Problem> sorted = errors_;
  std::ranges::stable_sort(sorted, {},
                           [](const Problem& problem) { return std::tie(problem.kind, problem.image.native()); });
  return sorted;
}

std::vector<Problem> Problems::warnings() const {
  const std::scoped_lock lock(mutex_);
  return warnings_;
}

void Problems::raise(const std::string& hint) const {
  const std::vector<Problem> all = errors();
  if (all.empty()) return;
  if (all.size() == 1)
    throw InputError(all[0].message, all[0].hint + (all[0].hint.empty() || hint.empty() ? "" : "; ") + hint);
  std::string list = detail::grouped_by_kind(all, 10);
  list.pop_back();
  throw InputError(fmt::format("the data has {} problems\n{}", all.size(), list),
                   "'fovea check' lists them all" + (hint.empty() ? "" : "; " + hint));
}

std::string detail::grouped_by_kind(const std::vector<Problem>& problems, size_t most) {
  std::map<std::string, std::vector<const Problem*>> by_kind;
  for (const Problem& problem : problems) by_kind[problem.kind].push_back(&problem);
  std::string text;
  for (auto& [kind, members] : by_kind) {
    text += fmt::format("{} ({}):\n", kind, members.size());
    std::vector<std::string> hints;
    for (size_t index = 0; index < std::min(most, members.size()); ++index) {
      const Problem& problem = *members[index];
      for (const std::string& line : split(problem.message, '\n')) text += fmt::format("  {}\n", line);
      if (!problem.hint.empty() && std::ranges::count(hints, problem.hint) == 0) hints.push_back(problem.hint);
    }
    if (members.size() > most) text += fmt::format("  and {} more\n", members.size() - most);
    for (const std::string& hint : hints) text += fmt::format("    hint: {}\n", hint);
  }
  return text;
}

}  // namespace fovea
