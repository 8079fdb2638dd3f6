#pragma once

#include <fovea/core/base/file_handles.h>

namespace fovea {

/// Files that make sense only together. They are written into a hidden subfolder, and move up from there on `commit`.
/// Dropped uncommitted, it leaves nothing behind.
class StagedFiles {
 public:
  explicit StagedFiles(const Path& folder);
  ~StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;

  const Path& path() const { return path_; }
  /// Throws InputError, before moving anything, where a name is taken.
  void commit();

  /// Deletes what killed processes have staged in `folder`.
  static void remove_leftover(const Path& folder);

 private:
  Path path_;
  Descriptor lock_;
};

}  // namespace fovea
