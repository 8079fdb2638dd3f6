#include <fovea/core/base/execution_mode.h>
#include <fovea/core/model/taps.h>

namespace fovea::experimental {

at::Tensor offer_last_map(at::Tensor map) {
  if (Taps* taps = execution_mode().taps) taps->last_map = map;
  return map;
}

at::Tensor offer_logits(at::Tensor logits) {
  if (Taps* taps = execution_mode().taps) taps->logits = logits;
  return logits;
}

}  // namespace fovea::experimental
