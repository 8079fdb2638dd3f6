#include <atomic>

#include <fovea/core/base/error.h>
#include <fovea/core/device/kernel_call.h>

namespace fovea {

namespace {

std::atomic<GpuStandIn*> stand_in_of_process = nullptr;

}  // namespace

kernels::Emulator*& kernels::current_emulator() {
  thread_local Emulator* emulator = nullptr;
  return emulator;
}

GpuStandIn* set_gpu_stand_in(GpuStandIn* stand_in) { return stand_in_of_process.exchange(stand_in); }

GpuStandIn* gpu_stand_in_for(at::Device device) {
  GpuStandIn* stand_in = stand_in_of_process;
  return stand_in != nullptr && stand_in->stands_for(device) ? stand_in : nullptr;
}

bool runs_gpu_kernels(at::Device device) {
#ifdef FOVEA_CUDA_KERNELS
  if (device.is_cuda()) return true;
#endif
  return gpu_stand_in_for(device) != nullptr;
}

void* KernelCall::add(const KernelOperand& operand, size_t element_bytes) {
  const at::Tensor& tensor = operand.tensor;
  if (!tensor.defined()) return nullptr;
  TORCH_CHECK(tensor.device() == device_, name_, " needs its tensors on the same device, but got ", device_, " and ",
              tensor.device());
  TORCH_CHECK(tensor.itemsize() == element_bytes, name_, " cannot take a tensor of the type ", tensor.scalar_type());
  operands_.push_back(operand);
  return tensor.data_ptr();
}

void KernelCall::fail_without_cuda_kernels() {
  throw RunError("this build lacks Fovea's CUDA kernels, which the detectors need", "build it where CMake finds nvcc");
}

}  // namespace fovea
