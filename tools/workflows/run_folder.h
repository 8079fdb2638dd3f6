#pragma once

#include <exception>
#include <thread>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/log.h>
#include <fovea/tools/report/status_file.h>

namespace fovea {

/// Adds a stamped line to train.log. It never throws.
void append_to_log(const Path& results_dir, std::string_view line);

/// A results folder while a run has it: locked, with the log copied to train.log and status.json at STARTED.
class RunFolder {
 public:
  explicit RunFolder(const Path& path);

  void close(Status status, const std::string& message) const;
  /// It never throws, so that a full disk cannot hide the failure itself.
  void close_after(const std::exception_ptr& failure) const;

 private:
  Path path_;
  FolderLock lock_;
  log::Listener listener_;
};

}  // namespace fovea
