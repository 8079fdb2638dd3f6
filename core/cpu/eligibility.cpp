#include <ATen/autocast_mode.h>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/cpu/eligibility.h>

namespace fovea::cpu {

bool takes(const at::Tensor& map) {
  return map.is_cpu() && (map.scalar_type() == at::kFloat || map.scalar_type() == at::kDouble) && map.dim() == 4 &&
         map.numel() > 0 && map.is_contiguous(at::MemoryFormat::ChannelsLast) && !execution_mode().plain_operators &&
         !at::autocast::is_autocast_enabled(at::kCPU);
}

at::Tensor empty_map(at::IntArrayRef sizes, const at::Tensor& like) {
  return at::empty(sizes, like.options(), at::MemoryFormat::ChannelsLast);
}

}  // namespace fovea::cpu
