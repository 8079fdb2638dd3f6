#pragma once

#include <string>
#include <vector>

#include <ATen/ATen.h>

#include <fovea/core/device/choice.h>

namespace fovea {

enum class Precision { automatic, fp32, fp16, bf16 };
inline std::vector<std::string> choice_names(Precision) { return {"auto", "fp32", "fp16", "bf16"}; }

/// `automatic` is fp32 on a CPU, bf16 from Ampere on, fp16 on Volta and Turing, and fp32 before those.
/// Throws InputError for bf16 on a GPU that lacks it.
Precision choose_precision(Precision asked, const ChosenDevice& device);

/// Mixed precision for this thread, until the end of the scope. Anything but fp16 and bf16 turns it off.
class AutocastScope {
 public:
  AutocastScope(at::DeviceType device, Precision precision);
  ~AutocastScope();
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;

 private:
  at::DeviceType device_;
  bool was_enabled_;
  at::ScalarType previous_type_;
};

/// Sets LibTorch's process-wide GPU switches, and puts them back at the end of the scope.
class GpuSettingsScope {
 public:
  GpuSettingsScope(bool tf32, bool cudnn_autotune);
  ~GpuSettingsScope();
  GpuSettingsScope(const GpuSettingsScope&) = delete;
  GpuSettingsScope& operator=(const GpuSettingsScope&) = delete;

 private:
  at::Float32Precision convolution_;
  at::Float32Precision matrix_product_;
  bool autotune_;
};

}  // namespace fovea
