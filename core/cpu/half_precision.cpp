#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <fovea/core/cpu/half_precision.h>

namespace fovea::cpu {
namespace {

bool onednn_says(const char* question) {
  const auto op = c10::Dispatcher::singleton().findSchema({question, ""});
  if (!op) return false;
  torch::jit::Stack answer;
  op->callBoxed(answer);
  return answer.at(0).toBool();
}

}  // namespace

std::optional<at::ScalarType> emulated_half_type(const at::Tensor& map) {
  if (!map.is_cpu() || map.scalar_type() == at::kDouble || !at::autocast::is_autocast_enabled(at::kCPU))
    return std::nullopt;
  static const bool has_bf16 = onednn_says("mkldnn::_is_mkldnn_bf16_supported");
  static const bool has_fp16 = onednn_says("mkldnn::_is_mkldnn_fp16_supported");
  const at::ScalarType half = at::autocast::get_autocast_dtype(at::kCPU);
  return (half == at::kHalf ? has_fp16 : has_bf16) ? std::nullopt : std::optional(half);
}

}  // namespace fovea::cpu
