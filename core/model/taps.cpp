#include <fovea/core/base/execution_mode.h>
#include <fovea/core/model/taps.h>

namespace fovea::experimental {

std::vector<at::Tensor> offer_maps(std::vector<at::Tensor> maps) {
  if (Taps* taps = execution_mode().taps) taps->maps = maps;
  return maps;
}

at::Tensor offer_logits(at::Tensor logits) {
  if (Taps* taps = execution_mode().taps) taps->logits = logits;
  return logits;
}

}  // namespace fovea::experimental
