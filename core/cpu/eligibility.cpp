#include <ATen/autocast_mode.h>

#include <fovea/core/base/tracing.h>
#include <fovea/core/cpu/eligibility.h>

namespace fovea::cpu {

namespace {

thread_local int plain_scopes = 0;

}  // namespace

bool wants_plain_operators() { return plain_scopes > 0 || is_tracing(); }

bool takes(const at::Tensor& map) {
  return map.is_cpu() && (map.scalar_type() == at::kFloat || map.scalar_type() == at::kDouble) && map.dim() == 4 &&
         map.numel() > 0 && map.is_contiguous(at::MemoryFormat::ChannelsLast) && !wants_plain_operators() &&
         !at::autocast::is_autocast_enabled(at::kCPU);
}

PlainOperators::PlainOperators() { ++plain_scopes; }
PlainOperators::~PlainOperators() { --plain_scopes; }

at::Tensor empty_map(at::IntArrayRef sizes, const at::Tensor& like) {
  return at::empty(sizes, like.options(), at::MemoryFormat::ChannelsLast);
}

}  // namespace fovea::cpu
