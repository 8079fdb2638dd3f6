#pragma once

namespace fovea {

/// Whether this thread is capturing a graph. Shared layers ask, to run the plain operators that a graph can hold.
bool is_tracing();
void set_tracing(bool traces);

}  // namespace fovea
