#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include <ATen/ATen.h>

// The pretend GPU's memory, streams and events: what a driver would provide.
namespace fovea::test::pretend {

inline const at::Device device(at::kPrivateUse1, 0);

/// The device's tensors take their memory from `memory`.
void register_runtime(at::Allocator& memory);
/// Of host memory.
at::Allocator& allocator();

/// Notes that the current stream writes `tensor`. Other streams may use it only after an event has passed between.
void note_write(const at::Tensor& tensor);
/// Throws where another stream may still be writing `tensor`.
void check_readable(const at::Tensor& tensor);

}  // namespace fovea::test::pretend
