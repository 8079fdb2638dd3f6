#include <algorithm>
#include <random>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/staged_files.h>
#include <fovea/core/base/text.h>

namespace fovea {
namespace {

constexpr std::string_view staging_prefix = ".fovea-staged-";

Descriptor open_folder(const Path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW));
}

}  // namespace

StagedFiles::StagedFiles(const Path& folder)
    : path_(folder / fmt::format("{}{:08x}", staging_prefix, std::random_device{}())) {
  remove_leftover(folder);
  make_folder(path_);
  lock_ = open_folder(path_);
  flock(lock_.get(), LOCK_EX | LOCK_NB);
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

void StagedFiles::commit() {
  const Path folder = path_.parent_path();
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) names.insert(entry.path().filename());
  for (const std::string& name : names) {
    if (exists(folder / name))
      throw InputError((folder / name).string() + ": exists, and is not replaced", "write to another place");
  }
  std::vector<std::string> folders_first(names.begin(), names.end());  // since a file beside them may describe them
  std::ranges::stable_partition(folders_first, [&](const std::string& name) { return is_directory(path_ / name); });
  for (const std::string& name : folders_first) rename(path_ / name, folder / name);
  log::info("{}: wrote {}", folder.string(), first_few({names.begin(), names.end()}));
}

void StagedFiles::remove_leftover(const Path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().native().starts_with(staging_prefix)) continue;
    if (flock(open_folder(entry.path()).get(), LOCK_EX | LOCK_NB) == 0) remove_all(entry.path(), ignored);
  }
}

}  // namespace fovea
