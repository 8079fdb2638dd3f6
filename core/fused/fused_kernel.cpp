#include <ATen/autocast_mode.h>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/device/kernel_call.h>
#include <fovea/core/fused/fused_kernel.h>

namespace fovea::fused {

namespace {

std::map<std::string, const FusedKernel*>& declared_kernels() {
  static std::map<std::string, const FusedKernel*> by_name;
  return by_name;
}

}  // namespace

FusedKernel::FusedKernel(std::string name, MakeTrials make_trials)
    : name_(std::move(name)), make_trials_(std::move(make_trials)) {
  declared_kernels()[name_] = this;
}

FusedKernel::~FusedKernel() { declared_kernels().erase(name_); }

bool FusedKernel::serves(const at::Tensor& tensor) const {
  const ExecutionMode& mode = execution_mode();
  if (mode.plain_operators || mode.fused_kernels == nullptr || !mode.fused_kernels->contains(name_)) return false;
  const at::ScalarType type = tensor.scalar_type();
  return (type == at::kFloat || type == at::kHalf || type == at::kBFloat16) && tensor.numel() > 0 &&
         runs_gpu_kernels(tensor.device());
}

const std::map<std::string, const FusedKernel*>& all_kernels() { return declared_kernels(); }

void refuse_second_gradients() {
  if (at::GradMode::is_enabled()) throw SecondGradientError();
}

bool is_channels_last(const at::Tensor& tensor) {
  return tensor.dim() == 4 && tensor.is_contiguous(at::MemoryFormat::ChannelsLast);
}

std::optional<at::ScalarType> autocast_type_for(const at::Tensor& tensor) {
  const at::DeviceType device = tensor.device().type();
  if (!at::autocast::is_autocast_enabled(device)) return std::nullopt;
  return at::autocast::get_autocast_dtype(device);
}

}  // namespace fovea::fused
