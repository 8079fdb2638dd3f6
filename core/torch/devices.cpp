#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/core/impl/alloc_cpu.h>

#include <fovea/core/torch/devices.h>

namespace fovea::libtorch {

c10::Stream current_stream(c10::Device device) { return c10::impl::VirtualGuardImpl(device.type()).getStream(device); }

c10::Stream stream_from_pool(c10::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device);
}

int cuda_runtime_version() { return static_cast<int>(at::detail::getCUDAHooks().versionCUDART()); }

void* allocate_on_host(size_t bytes) { return c10::alloc_cpu(bytes); }

void free_on_host(void* block) { c10::free_cpu(block); }

}  // namespace fovea::libtorch
