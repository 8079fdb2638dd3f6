#include <array>
#include <cstdlib>

#include <dlfcn.h>
#include <fmt/format.h>

#include <fovea/core/base/host.h>
#include <fovea/core/device/cuda.h>
#include <fovea/core/device/cuda_facts.h>

namespace fovea {
namespace {

/// Calls a function of the driver API by name and returns its CUresult.
template <class... Args>
int call_driver(void* library, const char* name, Args... args) {
  constexpr int not_found = 500;
  auto* function = reinterpret_cast<int (*)(Args...)>(dlsym(library, name));
  return function != nullptr ? function(args...) : not_found;
}

Gpu query_gpu(void* library, int index) {
  constexpr int capability_major = 75;  // CUdevice_attribute
  constexpr int capability_minor = 76;
  int device = 0;
  int major = 0;
  int minor = 0;
  size_t memory = 0;
  std::array<char, 256> name{};
  call_driver(library, "cuDeviceGet", &device, index);
  call_driver(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  call_driver(library, "cuDeviceGetAttribute", &major, capability_major, device);
  call_driver(library, "cuDeviceGetAttribute", &minor, capability_minor, device);
  call_driver(library, "cuDeviceTotalMem_v2", &memory, device);
  return {.name = name.data(), .capability = major * 10 + minor, .memory_bytes = memory};
}

CudaDriver query_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);  // never closed: the driver cannot be unloaded safely
  if (library == nullptr) return {};
  CudaDriver driver{.installed = true};
  call_driver(library, "cuDriverGetVersion", &driver.version);
  driver.init_error = call_driver(library, "cuInit", 0U);
  if (driver.init_error != 0) {
    const char* message = nullptr;
    call_driver(library, "cuGetErrorString", driver.init_error, &message);
    driver.init_message = message != nullptr ? message : "unknown error";
    return driver;
  }
  int count = 0;
  call_driver(library, "cuDeviceGetCount", &count);
  for (int index = 0; index < count; ++index) driver.gpus.push_back(query_gpu(library, index));
  return driver;
}

std::optional<std::string> find_allocation() {
  const auto naming_gpus = [](const char* name) -> std::optional<std::string> {
    const auto value = environment_variable(name);
    for (const char* none : {"NoDevFiles", "-1", "none", "void", "all"}) {
      if (value == none) return std::nullopt;
    }
    return value ? std::optional(fmt::format("{}={}", name, *value)) : std::nullopt;
  };
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SGE_HGR_gpu"}) {
    if (auto found = naming_gpus(name)) return found;
  }
  if (environment_integer("SLURM_GPUS_ON_NODE") > 0) return naming_gpus("SLURM_GPUS_ON_NODE");
  for (const char* job : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "_CONDOR_JOB_AD"}) {
    if (environment_variable(job)) return naming_gpus("CUDA_VISIBLE_DEVICES");
  }
  return environment_variable("KUBERNETES_SERVICE_HOST") ? naming_gpus("NVIDIA_VISIBLE_DEVICES") : std::nullopt;
}

}  // namespace

CudaFacts find_cuda_facts() {
  CudaFacts facts{.build = cuda::runtime().build(),
                  .driver = query_driver(),
                  .allocation = find_allocation(),
                  .without_build = cuda::runtime().absence()};
  // Set but empty, it hides every GPU.
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) facts.visible_devices = visible;
  return facts;
}

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace fovea
