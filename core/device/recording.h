#pragma once

#include <functional>

#include <ATen/ATen.h>

namespace fovea {

/// Records the device's work once, to replay it without the host. On a GPU that is a CUDA graph.
class DeviceRecorder {
 public:
  using Work = std::function<void()>;

  virtual ~DeviceRecorder() = default;

  /// Runs `work` under the conditions of a recording, so that whatever it sets up lazily is set up.
  virtual void warm_up(const Work& work) = 0;

  /// Records `work` without running it. The result repeats it on the same memory, with the same host-side numbers.
  virtual Work record(const Work& work) = 0;

  /// Whether the device has the memory for a warm-up beside that which the recordings hold.
  virtual bool has_room_to_warm_up() const { return true; }

  /// Gives that memory back. Every recording must have been destroyed.
  virtual void release_memory() {}
};

}  // namespace fovea
