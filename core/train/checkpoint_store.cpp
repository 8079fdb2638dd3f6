#include <fmt/format.h>

#include <fovea/core/base/cipher.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/core/train/checkpoint_store.h>
#include <fovea/core/weights/safetensors.h>

namespace fovea {

namespace fs = std::filesystem;

std::map<int64_t, Path> CheckpointStore::earlier() const {
  constexpr std::string_view prefix = "earlier-";
  std::map<int64_t, Path> paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_, ignored)) {
    const std::string stem = entry.path().stem();
    if (!stem.starts_with(prefix) || entry.path().extension() != ".safetensors") continue;
    if (const auto number = parse_integer(stem.substr(prefix.size()))) paths[*number] = entry.path();
  }
  return paths;
}

std::optional<CheckpointStore::Found> CheckpointStore::find_newest() {
  std::vector<Path> candidates;
  for (const auto& entry : earlier()) candidates.insert(candidates.begin(), entry.second);
  if (fs::exists(last_path())) candidates.insert(candidates.begin(), last_path());
  damaged_.clear();
  for (const Path& path : candidates) {
    try {
      if (key_ && !is_encrypted(InputFile(path)))
        log::warn("{} is not encrypted; only the checkpoints from now on will be", path.string());
      return Found{path, read_checkpoint(path, key_)};
    } catch (const KeyError&) {
      throw;
    } catch (const NewerFormatError&) {
      throw;
    } catch (const InputError& error) {
      log::warn("{}; looking for the checkpoint before it", error.what());
      damaged_.push_back(path);
    }
  }
  if (candidates.empty()) return std::nullopt;
  throw InputError(fmt::format("{}: none of its checkpoints can be read", folder_.string()),
                   "restore one, or start again in another folder with -r");
}

void CheckpointStore::save_last(const Checkpoint& checkpoint, int64_t keep) {
  AtomicFile file(last_path());
  write_safetensors(checkpoint.to_file(), file, key_);
  file.sync();
  // Set aside, so that they never displace a whole one.
  for (const Path& path : std::exchange(damaged_, {})) set_aside(path, ".damaged");

  auto before = earlier();
  if (fs::exists(last_path())) {
    const int64_t number = before.empty() ? 1 : before.rbegin()->first + 1;
    before[number] = folder_ / fmt::format("earlier-{:06}.safetensors", number);
    fs::rename(last_path(), before[number]);
  }
  file.commit();
  for (; std::cmp_greater_equal(before.size(), keep); before.erase(before.begin())) fs::remove(before.begin()->second);
}

void CheckpointStore::save_best(const Checkpoint& checkpoint) const { write_checkpoint(checkpoint, best_path(), key_); }

}  // namespace fovea
