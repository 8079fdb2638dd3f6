#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include <fovea/core/base/digest.h>
#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/outputs.h>
#include <fovea/core/base/text.h>

namespace fovea {
namespace {

constexpr size_t digest_letters = 16;

std::string digest_of_file(const Path& path) {
  const InputFile file(path);
  return fmt::format("{:016x}", Digest().add(file, 0, file.size()).value());
}

// A name may hold any byte but zero, which therefore parts the lines. It comes first, and so also ends a cut line.
std::string list_line(const std::string& digest, const std::string& name) { return '\0' + digest + name; }

bool stays_inside(const Path& name) {
  return !name.empty() && name.is_relative() && std::ranges::find(name, "..") == name.end();
}

}  // namespace

Outputs::Outputs(const Path& folder, const std::string& owner, Recognizer is_own)
    : folder_(std::filesystem::absolute(folder.empty() ? "." : folder).lexically_normal()),
      list_path_(folder_ / (".fovea-" + owner)),
      is_own_(std::move(is_own)) {
  AtomicFile::remove_leftovers(folder_);
  read_list();
}

void Outputs::read_list() const {
  if (std::error_code ignored; !is_regular_file(list_path_, ignored)) return;
  for (const std::string& line : split(read_file(list_path_), '\0')) {
    if (line.size() > digest_letters && stays_inside(line.substr(digest_letters)))
      digests_[line.substr(digest_letters)].insert(line.substr(0, digest_letters));
  }
}

std::string Outputs::name_of(const Path& path) const {
  return std::filesystem::absolute(path).lexically_normal().lexically_relative(folder_);
}

bool Outputs::may_replace(const Path& path) const {
  if (std::error_code ignored; !is_regular_file(path, ignored)) return true;  // AtomicFile refuses a folder
  const std::string digest = digest_of_file(path);
  const auto matches = [&] { return is_listed(path) && digests_.at(name_of(path)).contains(digest); };
  if (matches()) return true;
  read_list();  // another process may have written the file meanwhile
  return matches() || (is_own_ && is_own_(path));
}

void Outputs::require(const Path& path) const {
  if (may_replace(path)) return;
  const bool is_edited = digests_.contains(name_of(path));
  throw InputError(fmt::format("{}: {}, so it is not replaced", path.string(),
                               is_edited ? "has changed since Fovea wrote it" : "exists, and Fovea did not write it"),
                   "move it away, or write to another place");
}

Path Outputs::free_place_for(const Path& path) const {
  return may_replace(path) ? path : free_place_for(Path(path).replace_extension(".fovea" + path.extension().string()));
}

Path Outputs::place_for(const Path& path) const {
  Path place = free_place_for(path);
  if (place != path)
    log::warn("{} has been edited or is not Fovea's, so it stays, and the new one is {}", path.string(),
              place.filename().string());
  return place;
}

std::vector<Path> Outputs::listed() const {
  std::vector<Path> paths;
  for (const auto& entry : digests_) paths.push_back(folder_ / entry.first);
  return paths;
}

void Outputs::list(const std::string& name, const Path& content) {
  const std::string digest = digest_of_file(content);
  if (digests_[name].insert(digest).second) append_to_file(list_path_, list_line(digest, name));
  written_[name] = digest;
}

void Outputs::adopt(const Path& path) {
  list(name_of(path), path);
  written_.erase(name_of(path));
}

void Outputs::before_commit(const Path& path, const Path& temporary) {
  const std::string name = name_of(path);
  if (!stays_inside(name) || path == list_path_) return;
  require(path);
  if (exists(path) && !written_.contains(name)) {
    replaced_.push_back(name);
    if (!digests_.contains(name)) adopt(path);
  }
  list(name, temporary);
  if (swept_.insert(temporary.parent_path()).second) AtomicFile::remove_leftovers(temporary.parent_path());
}

void Outputs::remove_stale() {
  std::vector<std::string> removed;
  for (const Path& path : listed()) {
    const std::string name = name_of(path);
    if (written_.contains(name) || !is_regular_file(path) || !may_replace(path)) continue;
    remove(path);
    removed.push_back(name);
    std::error_code not_empty;
    for (Path parent = Path(name).parent_path(); !parent.empty(); parent = parent.parent_path())
      remove(folder_ / parent, not_empty);
  }
  shorten_list();
  if (!removed.empty())
    log::warn("{}: removed {} of an earlier result: {}", folder_.string(), counted(removed.size(), "file"),
              first_few(removed));
}

void Outputs::report() const {
  const auto names = std::views::keys(written_);
  log::info("{}: wrote {}{}", folder_.string(), first_few({names.begin(), names.end()}, 8),
            replaced_.empty() ? "" : "; replaced the earlier " + first_few(replaced_, 8));
}

void Outputs::shorten_list() {
  std::string lines;
  for (const auto& [name, digests] : digests_) {
    if (!exists(folder_ / name)) continue;
    const auto present = written_.find(name);
    for (const std::string& digest : digests) {
      if (present == written_.end() || present->second == digest) lines += list_line(digest, name);
    }
  }
  write_file(list_path_, lines);
}

bool head_mentions(const Path& path, std::string_view text) {
  std::error_code ignored;
  return is_regular_file(path, ignored) && InputFile(path).head(1 << 16).find(text) != std::string::npos;
}

}  // namespace fovea
