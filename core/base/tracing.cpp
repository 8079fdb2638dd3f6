#include <fovea/core/base/tracing.h>

namespace fovea {
namespace {

thread_local bool thread_traces = false;

}  // namespace

bool is_tracing() { return thread_traces; }

void set_tracing(bool traces) { thread_traces = traces; }

}  // namespace fovea
