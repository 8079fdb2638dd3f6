#pragma once

#include <map>
#include <string>

#include <fovea/core/base/error.h>
#include <fovea/core/fused/trial.h>

namespace fovea::fused {

/// A GPU kernel that stands in for a layer's plain operators, its twin, where the ExecutionMode names it. One global
/// object declares each, which also enters it in the self-check.
class FusedKernel {
 public:
  /// Of large ones, the first is timed. It gives none for a type that the kernel does not serve.
  using MakeTrials = std::function<std::vector<Trial>(TrialData&)>;

  FusedKernel(std::string name, MakeTrials make_trials);
  ~FusedKernel();
  FusedKernel(const FusedKernel&) = delete;
  FusedKernel& operator=(const FusedKernel&) = delete;

  const std::string& name() const { return name_; }
  std::vector<Trial> trials(TrialData& data) const { return make_trials_(data); }

  /// Whether it is turned on, and `tensor` is on a GPU, not empty, and in FP32 or half precision.
  bool serves(const at::Tensor& tensor) const;

 private:
  std::string name_;
  MakeTrials make_trials_;
};

/// A loss has asked for the gradient of a gradient, which only the plain operators have.
class SecondGradientError : public RunError {
 public:
  SecondGradientError()
      : RunError(
            "the loss needs the gradient of a gradient, which fused kernels lack",
            "set train.fused_kernels=false, or in a loop of your own open an ExecutionScope with plain_operators") {}
};

/// For the start of a backward pass that autograd cannot follow.
void refuse_second_gradients();

/// By name.
const std::map<std::string, const FusedKernel*>& all_kernels();

/// Whether it is a map whose pixels are rows of channels.
bool is_channels_last(const at::Tensor& tensor);

/// Most kernels count elements in 32 bits, which a GPU divides far faster.
inline bool has_small_offsets(int64_t elements) { return elements <= int64_t{1} << 30; }

/// The type of the products under this thread's autocast, where that is on for the tensor's device.
std::optional<at::ScalarType> autocast_type_for(const at::Tensor& tensor);

}  // namespace fovea::fused
