#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include <ATen/Version.h>

namespace fovea::cpu {

// The CPU's kernels are written once on the compiler's vector types, and compiled for each instruction set. All that a
// kernel calls must be inlined into it, or it would run with the oldest.
#define FOVEA_INLINE __attribute__((always_inline))

template <class Number, int Count>
struct Lanes {
  using Vector [[gnu::vector_size(Count * sizeof(Number))]] = Number;
  static constexpr int count = Count;

  FOVEA_INLINE static Vector load(const Number* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }
  FOVEA_INLINE static void store(Number* to, Vector vector) { std::memcpy(to, &vector, sizeof(vector)); }
  FOVEA_INLINE static Vector all(Number value) { return value - Vector{}; }
};

/// Calls `visit(lanes, first)` on groups of the channels from `begin` to before `end`, in the widest lanes that fit.
template <class Widest, class Number, class Visit>
FOVEA_INLINE inline void for_each_group(int64_t begin, int64_t end, const Visit& visit) {
  for (; begin + Widest::count <= end; begin += Widest::count) visit(Widest(), begin);
  if constexpr (Widest::count > 8) {
    for (; begin + 8 <= end; begin += 8) visit(Lanes<Number, 8>(), begin);
  }
  for (; begin < end; ++begin) visit(Lanes<Number, 1>(), begin);
}

/// How far ahead, in numbers, a walk through a map asks for its memory. Strips defeat the hardware's own guesses.
inline int64_t lookahead_for(int64_t channels) { return std::max<int64_t>(4 * channels, 1024); }

#ifdef __x86_64__
template <class Kernel>
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma")]] void run_with_avx512(const Kernel& kernel) {
  kernel(Lanes<float, 16>());
}

template <class Kernel>
[[gnu::target("avx2,fma")]] void run_with_avx2(const Kernel& kernel) {
  kernel(Lanes<float, 8>());
}
#endif

/// Calls `kernel(lanes)`, a FOVEA_INLINE lambda, compiled for the instructions that LibTorch chose, which
/// ATEN_CPU_CAPABILITY can lower. Doubles only serve comparisons, and take the portable path.
template <class Number, class Kernel>
void vectorized(const Kernel& kernel) {
#ifdef __x86_64__
  if constexpr (std::is_same_v<Number, float>) {
    static const std::string capability = at::get_cpu_capability();
    if (capability == "AVX512") return run_with_avx512(kernel);
    if (capability == "AVX2") return run_with_avx2(kernel);
  }
#endif
  kernel(Lanes<Number, 16 / sizeof(Number)>());
}

}  // namespace fovea::cpu
