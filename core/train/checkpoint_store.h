#pragma once

#include <optional>

#include <fovea/core/weights/checkpoint.h>

namespace fovea {

/// A run's checkpoints folder: last.safetensors, the ones before it as earlier-N.safetensors, and best.safetensors.
/// Killed at any moment, it still holds the newest checkpoint that was written whole.
class CheckpointStore {
 public:
  struct Found {
    Path path;
    Checkpoint checkpoint;
  };

  explicit CheckpointStore(Path folder, Key key = {}) : folder_(std::move(folder)), key_(std::move(key)) {}

  Path last_path() const { return folder_ / "last.safetensors"; }
  Path best_path() const { return folder_ / "best.safetensors"; }

  /// The newest resumable checkpoint that can be read; damaged ones are reported and passed over. Throws InputError
  /// where there are some and none can be read. It changes nothing on the disk.
  std::optional<Found> find_newest();

  /// Keeps `keep` resumable checkpoints, this one included.
  void save_last(const Checkpoint& checkpoint, int64_t keep);
  void save_best(const Checkpoint& checkpoint) const;

 private:
  /// By number, which rises with time.
  std::map<int64_t, Path> earlier() const;

  Path folder_;
  Key key_;
  std::vector<Path> damaged_;
};

}  // namespace fovea
