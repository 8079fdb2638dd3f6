#include <ATen/autocast_mode.h>
#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/device/precision.h>

namespace fovea {
namespace {

void set_gpu_switches(at::Float32Precision convolution, at::Float32Precision matrix_product, bool autotune) {
  at::globalContext().setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV, convolution);
  at::globalContext().setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL, matrix_product);
  at::globalContext().setBenchmarkCuDNN(autotune);
}

}  // namespace

Precision choose_precision(Precision asked, const ChosenDevice& device) {
  constexpr int volta = 70;
  constexpr int ampere = 80;
  if (asked == Precision::bf16 && device.device.is_cuda() && device.capability < ampere) {
    throw InputError(fmt::format("train.precision is bf16, which this GPU (sm_{}) lacks", device.capability),
                     "use fp16 or auto");
  }
  if (asked != Precision::automatic) return asked;
  return device.capability >= ampere ? Precision::bf16 : device.capability >= volta ? Precision::fp16 : Precision::fp32;
}

AutocastScope::AutocastScope(at::DeviceType device, Precision precision)
    : device_(device),
      was_enabled_(at::autocast::is_autocast_enabled(device)),
      previous_type_(at::autocast::get_autocast_dtype(device)) {
  const bool mixed = precision == Precision::fp16 || precision == Precision::bf16;
  at::autocast::set_autocast_enabled(device, mixed);
  if (mixed) at::autocast::set_autocast_dtype(device, precision == Precision::fp16 ? at::kHalf : at::kBFloat16);
}

AutocastScope::~AutocastScope() {
  // The cache holds half-precision copies of the weights; kept, it would hide every later update.
  at::autocast::clear_cache();
  at::autocast::set_autocast_enabled(device_, was_enabled_);
  at::autocast::set_autocast_dtype(device_, previous_type_);
}

GpuSettingsScope::GpuSettingsScope(bool tf32, bool cudnn_autotune)
    : convolution_(at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV)),
      matrix_product_(at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::MATMUL)),
      autotune_(at::globalContext().benchmarkCuDNN()) {
  const auto precision = tf32 ? at::Float32Precision::TF32 : at::Float32Precision::IEEE;
  set_gpu_switches(precision, precision, cudnn_autotune);
}

GpuSettingsScope::~GpuSettingsScope() { set_gpu_switches(convolution_, matrix_product_, autotune_); }

}  // namespace fovea
