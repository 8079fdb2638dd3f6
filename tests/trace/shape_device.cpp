#include <mutex>

#include <ATen/native/CPUFallback.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <fovea/core/device/kernel_call.h>
#include <fovea/tests/device/pretend_runtime.h>
#include <fovea/tests/device/pretend_tensors.h>
#include <fovea/tests/trace/operator_costs.h>
#include <fovea/tests/trace/shape_device.h>

namespace fovea::test {

namespace {

Trace counted_so_far;
double allocated_bytes = 0;
thread_local bool is_finding_shapes = false;

/// Its addresses are never followed.
class CountingAllocator : public at::Allocator {
 public:
  at::DataPtr allocate(size_t bytes) override {
    allocated_bytes += static_cast<double>(bytes);
    counted_so_far.peak_bytes = std::max(counted_so_far.peak_bytes, allocated_bytes);
    auto* block = new Block{bytes};
    return {block, block, release, pretend::device};
  }

  void copy_data(void*, const void*, size_t) const override {}

 private:
  struct alignas(256) Block {
    size_t bytes;
  };

  static void release(void* memory) {
    const std::unique_ptr<Block> block(static_cast<Block*>(memory));
    allocated_bytes -= static_cast<double>(block->bytes);
  }
};

class CountingStandIn : public GpuStandIn {
 public:
  bool stands_for(at::Device device) const override { return device.is_privateuseone(); }

  void run(const KernelLaunch& launch) override {
    double bytes = 0;
    for (const auto& [tensor, reads, writes] : launch.operands) bytes += (reads + writes) * bytes_of(tensor);
    count("fovea::" + launch.name, {1, bytes});
  }
};

/// Most operators come with their outputs already shaped. The others run on the CPU, on zeros.
void give_results(const c10::OperatorHandle& op, torch::jit::Stack& stack, const OperatorUse& use) {
  const c10::FunctionSchema& schema = op.schema();
  const bool has_outputs =
      !use.written.empty() && (schema.returns().empty() || use.written.size() == schema.returns().size());
  const auto is_shaped = [](const at::Tensor& output) { return output.numel() > 0; };
  if (has_outputs && std::ranges::all_of(use.written, is_shaped)) {
    torch::jit::drop(stack, schema.arguments().size());
    if (!schema.returns().empty()) stack.insert(stack.end(), use.written.begin(), use.written.end());
    return;
  }
  const bool was_finding = std::exchange(is_finding_shapes, true);
  const auto leave = c10::make_scope_exit([=] { is_finding_shapes = was_finding; });
  at::native::cpu_fallback(op, &stack, /*error_on_views=*/true);
}

void count_operator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  OperatorUse use{.name = schema.name().substr(schema.name().find("::") + 2),
                  .arguments = torch::jit::last(*stack, schema.arguments().size()).vec()};
  for (size_t index = 0; index < use.arguments.size(); ++index) {
    const bool is_written = schema.is_mutable({c10::SchemaArgType::input, index});
    std::ranges::copy(tensors_in(use.arguments[index]), std::back_inserter(is_written ? use.written : use.read));
  }
  counted_so_far.waits += waits_on_a_gpu(use.name, tensors_in(use.arguments)) ? 1 : 0;
  give_results(op, *stack, use);
  if (use.written.empty()) use.written = tensors_in(torch::jit::last(*stack, schema.returns().size()));
  count(use.name.ends_with('_') ? use.name.substr(0, use.name.size() - 1) : use.name, cost_of(use));
}

at::Tensor count_copy(const at::Tensor& source, const at::Tensor& destination, bool /*non_blocking*/) {
  if (destination.is_cpu()) destination.zero_();
  if (is_finding_shapes || source.is_cpu()) return destination;  // uploads have a stream and an engine of their own
  if (destination.is_cpu()) {
    counted_so_far.bytes_to_host += bytes_of(source);
    ++counted_so_far.waits;
  } else {
    count(source.dtype() == destination.dtype() ? "copy" : "cast", {1, bytes_of(source) + bytes_of(destination)});
  }
  return destination;
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&count_operator>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_copy_from", count_copy);
  library.impl("_copy_from_and_resize", [](const at::Tensor& source, const at::Tensor& destination) {
    return count_copy(source, destination.resize_(source.sizes()), false);
  });
  // CUDA has kernels for these, where other devices loop over the tensors.
  for (const char* name : {"_foreach_copy_", "_foreach_add_.Scalar", "_foreach_add_.List", "_foreach_sub_.List",
                           "_foreach_mul_.Tensor", "_foreach_lerp_.Scalar", "_foreach_norm.Scalar"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&count_operator>());
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  kernels += other.kernels;
  bytes += other.bytes;
  flops += other.flops;
  return *this;
}

Cost total_of(const CostByOperator& operators) {
  Cost total;
  for (const auto& entry : operators) total += entry.second;
  return total;
}

at::Device shape_device() {
  static const at::Device registered = [] {
    pretend::register_runtime(*new CountingAllocator);
    set_gpu_stand_in(new CountingStandIn);
    return pretend::device;
  }();
  return registered;
}

Trace trace(const std::function<void()>& work) {
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);  // so that memory is freed in a fixed order
  const double at_start = allocated_bytes;
  counted_so_far = {.peak_bytes = at_start, .start_bytes = at_start};
  work();
  counted_so_far.peak_bytes -= at_start;
  return counted_so_far;
}

CostByOperator take_costs() { return std::exchange(counted_so_far.operators, {}); }

void count(const std::string& name, const Cost& cost) {
  if (!is_finding_shapes) counted_so_far.operators[name] += cost;
}

double bytes_of(const at::Tensor& tensor) {
  if (!tensor.defined() || tensor.is_cpu()) return 0;
  int64_t elements = 1;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) elements *= tensor.stride(dim) != 0 ? tensor.size(dim) : 1;
  return static_cast<double>(elements * tensor.element_size());
}

}  // namespace fovea::test
