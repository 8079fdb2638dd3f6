#pragma once

#include <functional>

#include <c10/core/Device.h>

#include <fovea/core/base/tree.h>

namespace fovea::test {

/// The `count` kernels on which `work` spends the most time, each as {name, calls, milliseconds, share}. On the CPU,
/// they are the outermost operators.
Tree costliest_kernels(c10::Device device, size_t count, const std::function<void()>& work);

}  // namespace fovea::test
