#include <fovea/core/model/tensors.h>
#include <fovea/core/train/recorded_step.h>

namespace fovea {

void RecordedStep::run(const Batch& batch) {
  const std::vector<at::Tensor> tensors = batch.tensors();
  std::string shapes;
  for (const at::Tensor& tensor : tensors) shapes += shape_text(tensor.sizes());
  Recording& recording = by_shape_[shapes];
  const bool may_record =
      recording.is_warm && warm_ups_ == warm_up_calls && recordings_ < most_recordings && pause_left_ == 0;
  if (!recording.replay && !may_record) {
    pause_left_ = std::max<int64_t>(pause_left_ - 1, 0);
    if (recordings_ > 0 && !recorder_->has_room_to_warm_up()) {
      discard_recordings();
      pause_left_ = std::exchange(next_pause_, 2 * next_pause_);
    }
    recorder_->warm_up([&] { function_(batch); });
    recording.is_warm = true;
    warm_ups_ = std::min(warm_ups_ + 1, warm_up_calls);
    return;
  }
  if (!recording.replay) record(batch, recording);
  const std::vector<at::Tensor> inputs = recording.input.tensors();
  for (size_t index = 0; index < inputs.size(); ++index) inputs[index].copy_(tensors[index]);
  recording.replay();
  has_replayed_ = true;
}

void RecordedStep::record(const Batch& batch, Recording& recording) {
  if (batch.images.numel() > largest_images_) discard_recordings();
  const Batch input = in_shared_buffers(batch);
  recording.replay = recorder_->record([&] { function_(input); });
  recording.input = input;
  largest_images_ = std::max(largest_images_, batch.images.numel());
  ++recordings_;
}

Batch RecordedStep::in_shared_buffers(const Batch& batch) {
  buffers_.resize(std::max(buffers_.size(), batch.tensors().size()));
  return batch.map([this, next = buffers_.begin()](const at::Tensor& tensor) mutable {
    at::Tensor& buffer = *next++;
    const at::Tensor dense = tensor.clone();
    if (!buffer.defined() || buffer.dtype() != tensor.dtype() || buffer.numel() < tensor.numel()) {
      discard_recordings();
      buffer = at::empty({tensor.numel()}, tensor.options());
    }
    return buffer.as_strided(dense.sizes(), dense.strides()).copy_(dense);
  });
}

// Their shapes stay warm, so each is recorded again when it next comes.
void RecordedStep::discard_recordings() {
  if (std::exchange(recordings_, 0) == 0) return;
  for (auto& entry : by_shape_) entry.second = {.is_warm = entry.second.is_warm};
  largest_images_ = 0;
  recorder_->release_memory();
}

}  // namespace fovea
