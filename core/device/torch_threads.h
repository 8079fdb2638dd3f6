#pragma once

#include <cstdint>
#include <functional>

namespace fovea {

/// Calls `work(begin, end)` on parts of the indices below `count`, on LibTorch's threads.
void on_torch_threads(int64_t count, const std::function<void(int64_t, int64_t)>& work);

}  // namespace fovea
