#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include <fovea/core/device/precision.h>
#include <fovea/core/fused/fused_kernel.h>
#include <fovea/core/spec/options.h>

namespace fovea::fused {

/// How a kernel did on a kind of GPU.
struct Verdict {
  std::optional<std::string> problem;  ///< where it failed, or disagreed with its twin
  double seconds = 0;
  double twin_seconds = 0;

  bool agrees() const { return !problem; }
  bool is_faster() const { return seconds < twin_seconds; }
  /// "agrees with its twin, and takes 0.21 ms against 0.65", or the problem.
  std::string describe() const;

  void declare(Fields& fields);
};

/// A check has ended for a reason that says nothing about the kernel.
class InconclusiveCheck : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

at::ScalarType type_of(Precision precision);

/// Runs `trial` forward and backward, with `kernel` in `precision` and with the twin in FP32. Returns how they differ,
/// if they do by more than the precision's rounding.
std::optional<std::string> disagreement(const FusedKernel& kernel, const Trial& trial, at::Device device,
                                        Precision precision);

/// Compares `kernel` with its twin in `precision` and in FP32, which validation uses, and times both. Nothing for a
/// kernel that has no use in `precision`. It throws only InconclusiveCheck.
std::optional<Verdict> check_kernel(const FusedKernel& kernel, at::Device device, Precision precision);

}  // namespace fovea::fused
