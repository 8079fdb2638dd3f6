#include <fovea/core/model/tensors.h>
#include <fovea/core/train/recorded_step.h>

namespace fovea {

void RecordedStep::run(const Batch& batch) {
  const std::vector<at::Tensor> tensors = batch.tensors();
  std::string shapes;
  for (const at::Tensor& tensor : tensors) shapes += shape_text(tensor.sizes());
  Recording& recording = by_shape_[shapes];

  if (recording.replay) {
    const std::vector<at::Tensor> inputs = recording.input.tensors();
    for (size_t index = 0; index < inputs.size(); ++index) inputs[index].copy_(tensors[index]);
  } else if (recording.calls++ < warm_up_calls) {
    if (!recorder_->has_room_to_warm_up()) discard_recordings();
    recorder_->warm_up([&] { function_(batch); });
    return;
  } else {
    recording.input = batch.map([](const at::Tensor& tensor) { return tensor.clone(); });
    recording.replay = recorder_->record([&] { function_(recording.input); });
  }
  recording.replay();
}

// Their shapes stay warm, so each is recorded again when it next comes.
void RecordedStep::discard_recordings() {
  for (auto& entry : by_shape_) entry.second = {.calls = entry.second.calls};
  recorder_->release_memory();
}

}  // namespace fovea
