#pragma once

#include <functional>
#include <string>

#include <fovea/core/base/files.h>

namespace fovea::cli {

/// Runs `work` in a child process and returns its exit status, in both. Where the child is killed or crashes, the
/// parent says why, records that in the run's status.json and may start it again. The child dies with the parent.
/// It must be called before any thread exists. With FOVEA_SUPERVISOR=0, as under a debugger, there is no child.
int supervise(const std::function<int()>& work);

/// How a rank that Fovea started tells its launcher that a library ended it.
inline constexpr int ended_by_library_status = 70;

// What the child tells its supervisor. Without one they do nothing.

/// A death from now on belongs to this run; an empty path ends that.
void note_run(const Path& results_dir, int max_restarts);
void note_rank(int rank);
/// A folder that the supervisor removes if the child cannot.
void note_scratch(const Path& folder);
/// One of the ranks that this process started has crashed, and that has been explained.
void note_crashed_rank();
/// Exits without unwinding, after the reason has been given.
[[noreturn]] void exit_explained(int status);

}  // namespace fovea::cli
