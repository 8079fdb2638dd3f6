#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/execution_mode.h>
#include <fovea/core/base/host.h>
#include <fovea/core/device/kernel_call.h>
#include <fovea/core/fused/self_check.h>
#include <fovea/core/torch/devices.h>

namespace fovea::fused {

namespace {

/// One side of a comparison.
class TrialRun {
 public:
  TrialRun(const Trial& trial, KernelSet kernels, TrialData data, Precision precision)
      : trial_(trial), kernels_(std::move(kernels)), data_(std::move(data)), precision_(precision) {
    for (const at::Tensor& input : trial.inputs) {
      const bool widens = precision == Precision::fp32 && at::isReducedFloatingType(input.scalar_type());
      inputs_.push_back(widens ? input.detach().to(at::kFloat).requires_grad_(input.requires_grad()) : input);
    }
  }

  /// The outputs, and then the inputs' gradients.
  TrialTensors results() {
    const at::AutoGradMode with_gradients(true);
    TrialTensors all = forward();
    const TrialTensors outputs = with_gradient(all);
    if (outputs.empty()) return all;
    for (const at::Tensor& output : std::span(outputs).subspan(of_outputs_.size())) draw_gradient_of(output);
    std::ranges::move(torch::autograd::grad(outputs, with_gradient(inputs_), of_outputs_), std::back_inserter(all));
    return all;
  }

  /// The best of a few rounds, with the host's part.
  double seconds() {
    constexpr int rounds = 5;
    constexpr int runs_a_round = 3;
    const ExecutionScope chosen({.fused_kernels = &kernels_});
    if (GpuStandIn* stand_in = gpu_stand_in_for(data_.device())) return stand_in->seconds_for([this] { results(); });
    double best = INFINITY;
    for (int round = 0; round < rounds; ++round) {
      libtorch::current_stream(data_.device()).synchronize();
      const Stopwatch stopwatch;
      for (int run = 0; run < runs_a_round; ++run) results();
      libtorch::current_stream(data_.device()).synchronize();
      best = std::min(best, stopwatch.seconds() / runs_a_round);
    }
    return best;
  }

 private:
  static TrialTensors with_gradient(TrialTensors tensors) {
    std::erase_if(tensors, [](const at::Tensor& tensor) { return !tensor.requires_grad(); });
    return tensors;
  }

  TrialTensors forward() const {
    const ExecutionScope chosen({.fused_kernels = &kernels_});
    const AutocastScope mixed(data_.device().type(), precision_);
    return trial_.run(inputs_);
  }

  void draw_gradient_of(const at::Tensor& output) {
    const at::Tensor drawn = data_.normal(output.sizes());
    if (trial_.counted.defined()) drawn.mul_(trial_.counted);
    of_outputs_.push_back(at::empty_like(output).copy_(drawn));
  }

  const Trial& trial_;
  KernelSet kernels_;
  TrialData data_;
  Precision precision_;
  TrialTensors inputs_;
  TrialTensors of_outputs_;
};

/// One unit in the last place of a half type. In FP32 it is what Fovea calls equal.
double tolerance_of(Precision precision) {
  return precision == Precision::bf16 ? 0x1p-7 : precision == Precision::fp16 ? 0x1p-10 : 1e-4;
}

/// The L2 distance finds errors that are small and everywhere, and the largest one those that are large and rare.
std::optional<std::string> difference(const at::Tensor& actual, const at::Tensor& expected, double tolerance) {
  if (actual.sizes() != expected.sizes()) return "has another shape";
  if (!expected.is_floating_point()) {
    const auto unequal = (actual != expected).sum().item<int64_t>();
    return unequal == 0 ? std::nullopt
                        : std::optional(fmt::format("differs in {} of {} values", unequal, actual.numel()));
  }
  const at::Tensor wanted = expected.detach().to(at::kFloat);
  const at::Tensor errors = actual.detach().to(at::kFloat) - wanted;
  const auto norm = [](const at::Tensor& values) { return std::sqrt(values.square().sum().item<double>()); };
  const auto largest = [](const at::Tensor& values) { return values.abs().max().item<double>(); };
  if (largest(errors) == 0) return std::nullopt;
  const double error = std::max(norm(errors) / norm(wanted), largest(errors) / largest(wanted) / 2);
  if (error <= tolerance) return std::nullopt;
  return fmt::format("is off by {:.2g}, where {:.2g} is allowed", error, tolerance);
}

std::optional<std::string> first_disagreement(const FusedKernel& kernel, const std::vector<Trial>& trials,
                                              at::Device device, Precision precision) {
  for (const Trial& trial : trials) {
    if (auto problem = disagreement(kernel, trial, device, precision)) return problem;
  }
  return std::nullopt;
}

/// cuBLAS, cuDNN and the driver each have their own words for it.
bool tells_of_full_memory(const std::exception& error) {
  const std::string message = message_of(error);
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         message.find("out of memory") != std::string::npos || message.find("_ALLOC") != std::string::npos;
}

std::optional<Verdict> compare_and_time(const FusedKernel& kernel, at::Device device, Precision precision) {
  for (const Precision compared : std::set{Precision::fp32, precision}) {
    TrialData small(device, type_of(compared), /*is_large=*/false);
    if (auto problem = first_disagreement(kernel, kernel.trials(small), device, compared)) return Verdict{problem};
  }
  TrialData data(device, type_of(precision), /*is_large=*/gpu_stand_in_for(device) == nullptr);
  const std::vector<Trial> trials = kernel.trials(data);
  if (trials.empty()) return std::nullopt;
  if (auto problem = disagreement(kernel, trials[0], device, precision)) return Verdict{problem};
  return Verdict{.seconds = TrialRun(trials[0], {kernel.name()}, data, precision).seconds(),
                 .twin_seconds = TrialRun(trials[0], {}, data, precision).seconds()};
}

}  // namespace

std::string Verdict::describe() const {
  return problem.value_or(
      fmt::format("agrees with its twin, and takes {:.3g} ms against {:.3g}", 1e3 * seconds, 1e3 * twin_seconds));
}

void Verdict::declare(Fields& fields) {
  fields.add("problem", problem, "");
  fields.add("seconds", seconds, "");
  fields.add("twin_seconds", twin_seconds, "");
}

at::ScalarType type_of(Precision precision) {
  return precision == Precision::bf16 ? at::kBFloat16 : precision == Precision::fp16 ? at::kHalf : at::kFloat;
}

std::optional<std::string> disagreement(const FusedKernel& kernel, const Trial& trial, at::Device device,
                                        Precision precision) {
  const auto results = [&](KernelSet kernels, Precision of_side) {
    return TrialRun(trial, std::move(kernels), {device, type_of(precision), /*is_large=*/false}, of_side).results();
  };
  const GpuSettingsScope exact_products(/*tf32=*/false, /*cudnn_autotune=*/false);
  TrialTensors expected;
  try {
    expected = results({}, Precision::fp32);
  } catch (const std::exception& error) {
    if (tells_of_full_memory(error)) throw;
    throw InconclusiveCheck("its twin failed: " + message_of(error));
  }
  const TrialTensors actual = results({kernel.name()}, precision);
  if (actual.size() != expected.size())
    return fmt::format("gives {} results, and its twin {}", actual.size(), expected.size());
  for (size_t index = 0; index < expected.size(); ++index) {
    if (const auto how = difference(actual[index], expected[index], tolerance_of(precision)))
      return fmt::format("disagrees with its twin in {}: result {} {}", name_of(precision), index + 1, *how);
  }
  return std::nullopt;
}

std::optional<Verdict> check_kernel(const FusedKernel& kernel, at::Device device, Precision precision) {
  const c10::InferenceMode whatever_the_callers(false);
  try {
    return compare_and_time(kernel, device, precision);
  } catch (const InconclusiveCheck&) {
    throw;
  } catch (const std::exception& error) {
    if (tells_of_full_memory(error)) throw InconclusiveCheck("the GPU's memory is full");
    return Verdict{"failed: " + message_of(error)};
  }
}

}  // namespace fovea::fused
