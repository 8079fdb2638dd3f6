// The pretend GPU's operators: each runs on the CPU, after the checks that a GPU would make.
#include <ranges>

#include <ATen/native/CPUFallback.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <fovea/tests/device/emulator.h>
#include <fovea/tests/device/pretend_runtime.h>
#include <fovea/tests/device/pretend_tensors.h>
#include <fovea/tests/device/test_device.h>

namespace fovea::test {
namespace {

using Stack = torch::jit::Stack;

struct Tape {
  std::vector<DeviceRecorder::Work> operations;
  std::vector<std::pair<at::Tensor, at::Tensor>> overwritten;  ///< each with its value before
};

std::atomic<int> host_waits = 0;
Tape* tape = nullptr;
thread_local bool inside_kernel = false;
thread_local bool lends_every_tensor = false;

bool on_device(const at::Tensor& tensor) { return tensor.defined() && tensor.is_privateuseone(); }

void wait_for_device(const std::string& why) {
  TORCH_CHECK(tape == nullptr, why, " waits for the device, which a recording cannot");
  ++host_waits;
}

at::Tensor as_host_memory(const at::Tensor& tensor) {
  return on_device(tensor)
             ? at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.options().device(at::kCPU))
             : tensor;
}

void copy_memory(const at::Tensor& source, const at::Tensor& destination) {
  if (destination.numel() > 0 && destination.data_ptr() != source.data_ptr())
    as_host_memory(destination).copy_(as_host_memory(source));
}

void note_overwrite(const at::Tensor& tensor) {
  pretend::note_write(tensor);
  // An empty output is about to be resized, and has nothing to put back.
  if (tape != nullptr && tensor.numel() > 0) tape->overwritten.emplace_back(tensor, as_host_memory(tensor).clone());
}

/// The fallback's way to the CPU. Large tensors are lent and not copied; small ones may be outputs that it resizes.
std::vector<at::Tensor> lend_to_cpu(at::TensorList tensors) {
  std::vector<at::Tensor> lent;
  for (const at::Tensor& tensor : tensors)
    lent.push_back(inside_kernel && on_device(tensor) && (tensor.numel() > 4096 || lends_every_tensor)
                       ? as_host_memory(tensor)
                       : tensor.cpu());
  return lent;
}

/// Tensor cores sum half-precision products in FP32, which is also far faster on most CPUs. Returns the type that the
/// arguments had, if they were widened.
std::optional<at::ScalarType> widen_products(const c10::OperatorHandle& op, Stack& stack) {
  const std::string& name = op.schema().name();
  if (name != "aten::convolution" && name != "aten::convolution_backward") return std::nullopt;
  std::optional<at::ScalarType> half;
  for (c10::IValue& argument : std::span(stack).last(op.schema().arguments().size())) {
    if (!argument.isTensor() || !on_device(argument.toTensor()) ||
        !at::isReducedFloatingType(argument.toTensor().scalar_type()))
      continue;
    half = argument.toTensor().scalar_type();
    argument = argument.toTensor().to(at::kFloat);
  }
  return half;
}

void run_on_cpu(const c10::OperatorHandle& op, Stack* stack) {
  const bool was_inside = std::exchange(inside_kernel, true);
  const auto leave = c10::make_scope_exit([=] { inside_kernel = was_inside; });
  const std::optional<at::ScalarType> half = widen_products(op, *stack);
  // Its schema hides that it writes the running statistics, so the fallback would not copy them back.
  lends_every_tensor = op.schema().name() == "aten::native_batch_norm";
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
  if (!half) return;
  for (c10::IValue& result : std::span(*stack).last(op.schema().returns().size())) {
    if (result.toTensor().defined()) result = result.toTensor().to(*half);
  }
}

/// Lists are shared between copies of a stack, and the fallback writes to them.
Stack independent_copy(c10::ArrayRef<c10::IValue> values) {
  Stack copy;
  for (const c10::IValue& value : values) copy.push_back(value.isList() ? c10::IValue(value.toList().copy()) : value);
  return copy;
}

void run_kernel(const c10::OperatorHandle& op, Stack* stack) {
  const auto& schema = op.schema();
  const std::string name = schema.name().substr(std::string_view("aten::").size());
  const Stack arguments = independent_copy(torch::jit::last(*stack, schema.arguments().size()));
  const std::vector<at::Tensor> tensors = tensors_in(arguments);
  for (const at::Tensor& tensor : tensors) {
    TORCH_CHECK(on_device(tensor) || tensor.dim() == 0, name,
                " needs its tensors on the same device, but got a stray CPU tensor of shape ", tensor.sizes());
    pretend::check_readable(tensor);
  }
  if (waits_on_a_gpu(name, tensors)) wait_for_device(name);
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (schema.is_mutable({c10::SchemaArgType::input, index}) ||
        name == "native_batch_norm") {  // its schema hides that
      std::ranges::for_each(tensors_in(arguments[index]), note_overwrite);
    }
  }
  run_on_cpu(op, stack);
  if (tape == nullptr) return;
  tape->operations.emplace_back(
      [op, arguments, outputs = tensors_in(torch::jit::last(*stack, schema.returns().size()))] {
        Stack again = independent_copy(arguments);
        run_on_cpu(op, &again);
        const std::vector<at::Tensor> results = tensors_in(again);
        for (size_t index = 0; index < outputs.size(); ++index) {
          if (!results[index].is_same(outputs[index])) copy_memory(results[index], outputs[index]);
        }
      });
}

void run_convolution(const c10::OperatorHandle&, Stack* stack) {
  run_kernel(c10::Dispatcher::singleton().findSchemaOrThrow("aten::convolution", ""), stack);
}

void run_convolution_backward(const c10::OperatorHandle& op, Stack* stack) {
  // The general operator also takes the bias's size, after the weight.
  const auto weight = stack->end() - std::ssize(op.schema().arguments()) + 2;
  stack->insert(weight + 1, std::vector{(weight - 2)->toTensor().size(1)});
  run_kernel(c10::Dispatcher::singleton().findSchemaOrThrow("aten::convolution_backward", ""), stack);
}

at::Tensor copy_from(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
  if (!inside_kernel) {
    const bool streams_in = on_device(destination) && non_blocking && !on_device(source) && source.is_pinned();
    if (on_device(source) != on_device(destination) && !streams_in) wait_for_device("a copy between host and device");
    pretend::check_readable(source);
    if (on_device(destination)) note_overwrite(destination);
    if (tape != nullptr) tape->operations.emplace_back([=] { copy_memory(source, destination); });
  }
  copy_memory(source, destination);
  return destination;
}

at::Tensor copy_from_and_resize(const at::Tensor& source, const at::Tensor& destination) {
  return copy_from(source, destination.resize_(source.sizes()), false);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_kernel>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_to_cpu", lend_to_cpu);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", copy_from_and_resize);
  library.impl("convolution_overrideable", torch::CppFunction::makeFromBoxedFunction<&run_convolution>());
  library.impl("convolution_backward_overrideable",
               torch::CppFunction::makeFromBoxedFunction<&run_convolution_backward>());
}

class PretendRecorder : public DeviceRecorder {
 public:
  void warm_up(const Work& work) override { work(); }

  // Shapes are known only by running the operators, so they run, and what they overwrote or drew is then put back.
  Work record(const Work& work) override {
    Tape recorded;
    at::Generator generator = at::globalContext().defaultGenerator(pretend::device);
    const at::Tensor generator_state = generator.get_state();
    {
      tape = &recorded;
      const auto stop = c10::make_scope_exit([] { tape = nullptr; });
      work();
    }
    for (const auto& [tensor, before] : std::views::reverse(recorded.overwritten)) copy_memory(before, tensor);
    generator.set_state(generator_state);
    return [operations = std::move(recorded.operations)] {
      const at::AutoDispatchBelowADInplaceOrView below_autograd;
      for (const Work& operation : operations) operation();
    };
  }
};

class KernelsOnPretendGpu : public EmulatedGpu {
 public:
  KernelsOnPretendGpu() : EmulatedGpu(pretend::device) {}

  void run(const KernelLaunch& launch) override {
    for (const KernelOperand& operand : launch.operands) {
      pretend::check_readable(operand.tensor);
      if (operand.writes > 0) note_overwrite(operand.tensor);
    }
    emulate(launch);
    if (tape != nullptr) tape->operations.emplace_back([launch] { emulate(launch); });
  }
};

class PretendGpu : public TestDevice {
 public:
  at::Device device() const override { return pretend::device; }
  int count_waits(const std::function<void()>& work) override {
    const int before = host_waits;
    work();
    return host_waits - before;
  }
  std::unique_ptr<DeviceRecorder> make_recorder() override { return std::make_unique<PretendRecorder>(); }
  double rerun_tolerance() const override { return 0; }

 private:
  KernelsOnPretendGpu kernels_;
};

}  // namespace

std::unique_ptr<TestDevice> make_pretend_gpu() {
  pretend::register_runtime(pretend::allocator());
  return std::make_unique<PretendGpu>();
}

}  // namespace fovea::test
