#pragma once

#include <functional>

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

namespace fovea::libtorch {

/// An operator that has been called, before autocast or autograd has seen it.
struct OperatorCall {
  const c10::FunctionSchema& schema;
  c10::ArrayRef<const c10::IValue> arguments;  ///< in the schema's order
};

struct OperatorWatcher {
  std::function<void(const OperatorCall&)> before;
  /// It gets no results where the operator has thrown.
  std::function<void(const std::vector<c10::IValue>& results)> after;
  /// Also the operators that other operators call, and those that a watcher calls.
  bool sees_nested = false;
};

/// Runs `work`, and shows `watcher` the operators that it calls on this thread. After `watcher` has thrown it sees no
/// more, and the error comes out once `work` has returned.
void watch_operators(const OperatorWatcher& watcher, const std::function<void()>& work);

}  // namespace fovea::libtorch
