#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace fovea {

/// Calls `work` for each index below `count` on threads of its own, one per CPU, as reading many files wants. Where
/// calls throw, the one with the lowest index is rethrown.
/// With a `label`, it shows its progress.
void for_each_on_threads(size_t count, const std::function<void(size_t)>& work, const std::string& label = {});

/// From now on LibTorch's operators use no other thread when this one calls them. Otherwise each of many workers would
/// start a whole team of threads for its first large copy. Other threads keep their counts.
void keep_torch_to_this_thread();

}  // namespace fovea
