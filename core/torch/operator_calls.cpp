#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <fovea/core/torch/operator_calls.h>

namespace fovea::libtorch {

// The profiler's callbacks see each operator with its schema, arguments and results. Unlike the TorchScript tracer
// they are not deprecated, and unlike a dispatch key they belong to one thread and to no other library.
namespace {

struct Watch {
  const OperatorWatcher& watcher;
  int outermost_depth;
  std::exception_ptr failure;  ///< kept, since the profiler swallows what its callbacks throw
};

// The callbacks are plain functions, so their state is kept outside them.
thread_local std::vector<Watch*> watches;
thread_local int call_depth = 0;

void tell_watchers(const std::function<void(const OperatorWatcher&)>& tell) {
  for (Watch* watch : watches) {
    const bool sees_it = watch->watcher.sees_nested || call_depth == watch->outermost_depth;
    if (!sees_it || watch->failure) continue;
    try {
      tell(watch->watcher);
    } catch (...) {
      watch->failure = std::current_exception();
    }
  }
}

std::unique_ptr<at::ObserverContext> enter_operator(const at::RecordFunction& call) {
  if (watches.empty() || !call.operator_name()) return nullptr;
  ++call_depth;
  tell_watchers([&](const OperatorWatcher& watcher) {
    if (watcher.before) watcher.before({call.operator_schema().value(), call.inputs()});
  });
  return nullptr;
}

void leave_operator(const at::RecordFunction& call, at::ObserverContext*) {
  if (watches.empty() || !call.operator_name()) return;
  tell_watchers([&](const OperatorWatcher& watcher) {
    if (watcher.after) watcher.after(call.outputs());
  });
  --call_depth;
}

at::CallbackHandle add_callbacks() {
  return at::addThreadLocalCallback(at::RecordFunctionCallback(enter_operator, leave_operator)
                                        .needsInputs(true)
                                        .needsOutputs(true)
                                        .scopes({at::RecordScope::FUNCTION}));
}

}  // namespace

void watch_operators(const OperatorWatcher& watcher, const std::function<void()>& work) {
  const at::RecordFunctionGuard enabled;
  const auto callbacks = watches.empty() ? std::optional(add_callbacks()) : std::nullopt;
  Watch watch{.watcher = watcher, .outermost_depth = call_depth + 1};
  watches.push_back(&watch);
  const auto stop = c10::make_scope_exit([&] {
    watches.pop_back();
    if (callbacks) at::removeCallback(*callbacks);
  });
  work();
  if (watch.failure) std::rethrow_exception(watch.failure);
}

}  // namespace fovea::libtorch
