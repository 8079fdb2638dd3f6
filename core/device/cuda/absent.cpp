#include <fovea/core/device/cuda.h>

namespace fovea::cuda {

const Runtime& runtime() {
  static const Runtime without_cuda;
  return without_cuda;
}

}  // namespace fovea::cuda
