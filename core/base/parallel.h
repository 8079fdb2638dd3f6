#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace fovea {

/// Calls `work` for each index below `count` on threads of its own, one per CPU, as reading many files wants. Where
/// calls throw, the one with the lowest index is rethrown.
/// With a `label`, it shows its progress.
void for_each_on_threads(size_t count, const std::function<void(size_t)>& work, const std::string& label = {});

}  // namespace fovea
