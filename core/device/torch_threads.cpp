#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>

#include <fovea/core/device/torch_threads.h>

namespace fovea {

// at::parallel_for is inline, and serial unless compiled with the very OpenMP that LibTorch has. TensorIterator's loop
// is compiled into LibTorch, so it has that whatever the compiler here is.
void on_torch_threads(int64_t count, const std::function<void(int64_t, int64_t)>& work) {
  const int64_t parts = std::min<int64_t>(count, at::get_num_threads());
  if (parts == 0) return;
  const at::Tensor numbers = at::arange(parts, at::kLong);
  const auto run_parts = [&](char** first, const int64_t*, int64_t length, int64_t) {
    const int64_t part = *reinterpret_cast<const int64_t*>(first[0]);
    work(count * part / parts, count * (part + length) / parts);
  };
  at::TensorIteratorConfig().add_const_input(numbers).build().for_each(run_parts, /*grain_size=*/1);
}

}  // namespace fovea
