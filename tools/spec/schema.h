#pragma once

#include <fovea/core/base/tree.h>

namespace fovea {

/// A JSON Schema of specs, for editors, from the declarations that the parser uses.
Tree spec_schema();

}  // namespace fovea
