#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/device/choice.h>
#include <fovea/core/device/cuda_facts.h>

namespace fovea {
namespace {

/// CUresult values.
enum DriverError {
  stub_library = 34,
  no_device = 100,
  system_not_ready = 802,
  mismatch = 803,
  bad_compatibility = 804
};

GpuObstacle none_visible(const CudaFacts& facts) {
  if (facts.visible_devices) {
    return {fmt::format("no GPU is visible: CUDA_VISIBLE_DEVICES is '{}'", *facts.visible_devices),
            "unset it, or name a GPU that 'nvidia-smi -L' lists"};
  }
  return {"no GPU is visible to the driver", "check 'nvidia-smi'; a container or a job must be given its GPUs"};
}

std::optional<GpuObstacle> driver_obstacle(const CudaFacts& facts, const CudaBuild& build) {
  const CudaDriver& driver = facts.driver;
  if (!driver.installed || driver.init_error == stub_library) {
    return GpuObstacle{driver.installed ? "there is no NVIDIA driver: libcuda.so.1 is the toolkit's stub"
                                        : "there is no NVIDIA driver: libcuda.so.1 cannot be loaded",
                       "install the driver, keep 'stubs' folders off LD_LIBRARY_PATH, and give a container its GPUs"};
  }
  if (driver.init_error == mismatch || driver.init_error == bad_compatibility) {
    return GpuObstacle{fmt::format("the driver's library does not match its kernel module ({})", driver.init_message),
                       "this follows a driver update: restart the machine"};
  }
  if (driver.init_error == no_device) return none_visible(facts);
  if (driver.init_error != 0) {
    return GpuObstacle{fmt::format("the driver does not start: {} (error {})", driver.init_message, driver.init_error),
                       driver.init_error == system_not_ready ? "start nvidia-fabricmanager" : "check 'nvidia-smi'"};
  }
  // Within a major version, an older driver runs a newer runtime.
  if (driver.version / 1000 < build.runtime_version / 1000) {
    return GpuObstacle{fmt::format("the driver is too old: it runs CUDA {}, and this build needs CUDA {}",
                                   cuda_version_text(driver.version), build.runtime_version / 1000),
                       driver.version / 1000 == 12 ? "update the driver, or use './run build cuda12'"
                                                   : "update the driver to 525 or later for CUDA 12, 580 for CUDA 13"};
  }
  return driver.gpus.empty() ? std::optional(none_visible(facts)) : std::nullopt;
}

bool is_built_for(const CudaBuild& build, int capability) {
  const auto binary_fits = [&](int built) { return built / 10 == capability / 10 && built <= capability; };
  return build.binary_capabilities.empty() || std::ranges::any_of(build.binary_capabilities, binary_fits) ||
         std::ranges::any_of(build.ptx_capabilities, [&](int built) { return built <= capability; });
}

}  // namespace

std::optional<GpuObstacle> gpu_obstacle(const CudaFacts& facts, int index) {
  const std::vector<Gpu>& gpus = facts.driver.gpus;
  if (!facts.build) {
    const auto& [cause, mend] = facts.without_build;
    return GpuObstacle{gpus.empty() ? cause : cause + ", though there is a " + gpus[0].name, mend};
  }
  if (auto obstacle = driver_obstacle(facts, *facts.build)) return obstacle;
  if (std::cmp_greater_equal(index, gpus.size())) {
    return GpuObstacle{fmt::format("GPU {} is asked for, but the machine shows {}, numbered from 0", index,
                                   counted(gpus.size(), "GPU")),
                       "lower --gpus or --gpu_index, or check CUDA_VISIBLE_DEVICES"};
  }
  const Gpu& gpu = gpus[index];
  if (is_built_for(*facts.build, gpu.capability)) return std::nullopt;
  return GpuObstacle{fmt::format("the architecture of GPU {} ({}, sm_{}) is not in this build, which has sm_{}", index,
                                 gpu.name, gpu.capability, fmt::join(facts.build->binary_capabilities, ", sm_")),
                     "'./run build cuda12' has older architectures, './run build cuda13' newer ones"};
}

ChosenDevice choose_device(DeviceChoice choice, int index, const CudaFacts& facts) {
  if (choice == DeviceChoice::cpu) return {.description = "cpu, as asked"};
  const auto obstacle = gpu_obstacle(facts, index);
  if (!obstacle) {
    const Gpu& gpu = facts.driver.gpus[index];
    return {.device = c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(index)),
            .capability = gpu.capability,
            .description = fmt::format("cuda:{} ({}, {} GiB), {}", index, gpu.name, gpu.memory_bytes >> 30,
                                       choice == DeviceChoice::cuda ? "as asked" : "since it is usable")};
  }
  if (choice == DeviceChoice::cuda) throw InputError("device is cuda, but " + obstacle->cause, obstacle->mend);
  const std::string mend = obstacle->mend + "; or set device=cpu";
  if (facts.allocation) {
    throw InputError(fmt::format("the scheduler gave this job GPUs ({}), but {}", *facts.allocation, obstacle->cause),
                     mend);
  }
  // Otherwise one rank would train on the CPU beside others on GPUs.
  for (size_t other = 0; other < facts.driver.gpus.size(); ++other) {
    if (!gpu_obstacle(facts, static_cast<int>(other))) throw InputError(obstacle->cause, mend);
  }
  return {.description = "cpu, since " + obstacle->cause};
}

ChosenDevice choose_device(DeviceChoice choice, int index) {
  return choose_device(choice, index, choice == DeviceChoice::cpu ? CudaFacts{} : find_cuda_facts());
}

}  // namespace fovea
