#pragma once

#include <string>

#include <fovea/core/base/tree.h>

namespace fovea {

enum class Status { started, running, success, failure };

/// Appends a line to status.json in `results_dir`: the keys of `details`, then date, time, status and message.
/// As in TAO's, "graphical", "kpi" and "categorical" stay in later lines, until the next start.
void append_status(const Path& results_dir, Status status, const std::string& message, Tree details = Tree::map());

/// For a process that may be restarted: its failures are written as RUNNING, so that no watcher gives up on the run.
void defer_failures(bool defers);

/// Repeats the last line as a FAILURE if it is a deferred one. It never throws.
void confirm_deferred_failure(const Path& results_dir);

/// Closes a status.json that its writer left at STARTED or RUNNING. It never throws.
void close_status_of_dead_run(const Path& results_dir, const std::string& message);

/// Records a failure from before a run could start, unless another run holds the folder. It never throws.
void record_failure_to_start(const Path& results_dir, const std::string& message);

bool has_ever_succeeded(const Path& results_dir);

}  // namespace fovea
