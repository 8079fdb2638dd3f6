#pragma once

#include <atomic>
#include <exception>
#include <thread>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/log.h>
#include <fovea/tools/report/status_file.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Adds a stamped line to train.log. It never throws, and returns whether the line was written.
bool append_to_log(const Path& results_dir, std::string_view line);

/// Writes spec.yaml into the spec's results folder, or beside the user's own of that name.
void write_resolved_spec(const Spec& spec);

/// The resolved spec of the run in a folder.
Path resolved_spec_in(const Path& results_dir);

/// Whether the run in `results_dir` has been moved or copied there from `earlier`.
bool run_was_at(const Path& results_dir, const Path& earlier);

/// A results folder while a run has it: locked, with the log copied to train.log and status.json at STARTED.
class RunFolder {
 public:
  explicit RunFolder(const Path& path);

  /// Throws RunError where train.log has lost a line.
  void close(Status status, const std::string& message) const;
  /// It never throws, so that a full disk cannot hide the failure itself.
  void close_after(const std::exception_ptr& failure) const;

 private:
  Path path_;
  FolderLock lock_;
  std::atomic<bool> log_is_whole_ = true;
  log::Listener listener_;
};

}  // namespace fovea
