#pragma once

// The path that programs have included since the first release.
#include <fovea/tools/run/read_spec.h>
