#pragma once

#include <map>
#include <memory>

#include <fovea/core/device/recording.h>
#include <fovea/core/model/batch.h>

namespace fovea {

/// Runs a function of a batch through a recorder, with one recording for each shape of batch. The function must take
/// everything that changes between calls from device tensors.
class RecordedStep {
 public:
  using Function = std::function<void(const Batch&)>;

  /// Libraries pick algorithms and allocate workspaces in the first calls, which a recording cannot hold.
  static constexpr int warm_up_calls = 3;

  RecordedStep(std::unique_ptr<DeviceRecorder> recorder, Function function)
      : recorder_(std::move(recorder)), function_(std::move(function)) {}

  /// `batch` is on the device. The effect is that of calling the function once.
  void run(const Batch& batch);

 private:
  struct Recording {
    int calls = 0;
    Batch input;  ///< the memory that `replay` reads
    DeviceRecorder::Work replay;
  };

  void discard_recordings();

  std::unique_ptr<DeviceRecorder> recorder_;
  Function function_;
  std::map<std::string, Recording> by_shape_;
};

}  // namespace fovea
