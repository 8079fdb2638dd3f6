#pragma once

#include <exception>

// What the executables do to their process, and the library never does unasked.
namespace fovea::cli {

/// Turns OpenCV's thread pool off, since the loader has threads of its own, fits LibTorch's to the allocation,
/// makes malloc keep freed memory, and draws progress bars on a terminal.
void prepare_process();

/// Undoes its keeping of freed memory, for work whose peak matters more than its speed.
void return_freed_memory();

/// Gives LibTorch `count` threads, unless OMP_NUM_THREADS says otherwise.
void use_threads(int count);

/// As SIGHUP is under nohup.
bool is_ignored(int signal_number);

/// Whether SIGTERM, SIGINT or SIGHUP has come. The first call installs the handlers, so until the first step is done
/// those signals simply end the process. So does a second one, a second or more after the first.
bool stop_signal_arrived();
void release_stop_signals();

/// 128 + the signal that came; that of SIGTERM where only another rank got one.
int interrupted_status();

/// Exits without taking LibTorch's table of operators apart, which is a third of a short command's time. With
/// FOVEA_SUPERVISOR=0 it exits as usual, since profilers write their findings then.
[[noreturn]] void exit_quickly(int status);

/// 2 for bad input and 1 for anything else.
int exit_status_of(const std::exception& error);

/// Prints the error, and returns its exit status.
int report(const std::exception& error);

/// Puts /dev/null in the place of each closed standard stream, where the next file would get what is printed.
void open_closed_streams();

}  // namespace fovea::cli
