#include <fovea/core/kernels/launch.cuh>
#include <fovea/core/kernels/pixel_likelihood.h>

namespace fovea::kernels {

#define FOVEA_RESIZING_KERNELS(...)        \
  FOVEA_RUNS_EACH(AddResized<__VA_ARGS__>) \
  FOVEA_RUNS_EACH(ResizeBackward<__VA_ARGS__>)

#define FOVEA_LIKELIHOOD_KERNELS(Element)   \
  FOVEA_RUNS_EACH(PixelLikelihood<Element>) \
  FOVEA_RUNS_EACH(PixelLikelihoodBackward<Element>)

FOVEA_FOR_EACH_PACK(FOVEA_RESIZING_KERNELS)
FOVEA_LIKELIHOOD_KERNELS(float)
FOVEA_LIKELIHOOD_KERNELS(Half)
FOVEA_LIKELIHOOD_KERNELS(BFloat16)

}  // namespace fovea::kernels
