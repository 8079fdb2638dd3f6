#pragma once

#include <map>
#include <memory>

#include <fovea/core/device/recording.h>
#include <fovea/core/model/batch.h>

namespace fovea {

/// Runs a function of a batch through a recorder, with one recording for each shape of batch. The function must take
/// everything that changes between calls from device tensors.
///
/// Many shapes take the memory of one. The recordings read the same input buffers, and share a pool that the largest
/// images have laid out: when larger ones come, all recordings are made anew, theirs first. Where a new shape has
/// no room beside them, they are discarded and recording pauses, twice as long each time, so that a long tail of shapes
/// costs few recordings.
class RecordedStep {
 public:
  using Function = std::function<void(const Batch&)>;

  /// Libraries pick algorithms and allocate workspaces in the first calls, which a recording cannot hold. A later
  /// shape gets one such call.
  static constexpr int warm_up_calls = 3;
  /// Each takes a little memory of its own. Further shapes run without one.
  static constexpr int most_recordings = 256;
  static constexpr int first_pause = 8;  ///< in calls

  RecordedStep(std::unique_ptr<DeviceRecorder> recorder, Function function)
      : recorder_(std::move(recorder)), function_(std::move(function)) {}

  /// `batch` is on the device. The effect is that of calling the function once.
  void run(const Batch& batch);
  bool has_replayed() const { return has_replayed_; }

 private:
  struct Recording {
    bool is_warm = false;
    Batch input;  ///< the memory that `replay` reads
    DeviceRecorder::Work replay;
  };

  void record(const Batch& batch, Recording& recording);
  Batch in_shared_buffers(const Batch& batch);
  void discard_recordings();

  std::unique_ptr<DeviceRecorder> recorder_;
  Function function_;
  std::map<std::string, Recording> by_shape_;
  std::vector<at::Tensor> buffers_;  ///< flat, one for each tensor of a batch
  int warm_ups_ = 0;
  int recordings_ = 0;
  int64_t pause_left_ = 0;
  int64_t next_pause_ = first_pause;
  int64_t largest_images_ = 0;  ///< in elements, among the recordings
  bool has_replayed_ = false;
};

}  // namespace fovea
