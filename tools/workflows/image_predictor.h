#pragma once

// The path that programs have included since the first release.
#include <fovea/tools/run/image_predictor.h>
