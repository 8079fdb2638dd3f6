#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/torch/devices.h>
#include <fovea/core/train/uploader.h>

namespace fovea {

Batch pinned(const Batch& batch, at::Device device) {
  if (device.is_cpu()) return batch;
  // A new thread starts on GPU 0, where every rank would otherwise make a context.
  const c10::DeviceGuard on_device(device);
  return batch.map([](const at::Tensor& tensor) { return tensor.pin_memory(); });
}

Batch collated_pinned(const std::function<Batch()>& collate, at::Device device) {
  if (device.is_cpu()) return collate();
  const c10::DeviceGuard on_device(device);
  const ExecutionScope pinning({.pins_batches = true});
  return pinned(collate(), device);
}

Uploader::Uploader(at::Device device) : device_(device) {
  if (!device.is_cpu()) side_stream_ = libtorch::stream_from_pool(device);
}

Batch Uploader::upload(const Batch& batch) const {
  if (!side_stream_) return batch;
  const c10::Stream compute_stream = libtorch::current_stream(device_);
  Batch uploaded;
  {
    const c10::StreamGuard on_side_stream(*side_stream_);
    uploaded = batch.map([&](const at::Tensor& tensor) { return tensor.to(device_, /*non_blocking=*/true); });
  }
  c10::Event copied(device_.type());
  copied.record(*side_stream_);
  copied.block(compute_stream);
  // The memory belongs to the side stream, which must not reuse it while the step still reads it.
  for (const at::Tensor& tensor : uploaded.tensors()) tensor.record_stream(compute_stream);
  return uploaded;
}

}  // namespace fovea
