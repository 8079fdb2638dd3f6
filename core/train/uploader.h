#pragma once

#include <optional>

#include <c10/core/Stream.h>

#include <fovea/core/model/batch.h>

namespace fovea {

/// `batch` in page-locked memory, from which `device` copies without the host. Loader threads call it.
Batch pinned(const Batch& batch, at::Device device);

/// The same for what `collate` returns. Fovea's own collating then writes its large tensors there, and needs no copy.
Batch collated_pinned(const std::function<Batch()>& collate, at::Device device);

/// Copies batches to the device on a stream of its own. The host runs ahead of the device, so each copy overlaps the
/// step before.
class Uploader {
 public:
  explicit Uploader(at::Device device);

  /// Work that is queued on the current stream afterwards waits for the copy; the host does not.
  Batch upload(const Batch& batch) const;

 private:
  at::Device device_;
  std::optional<c10::Stream> side_stream_;
};

}  // namespace fovea
