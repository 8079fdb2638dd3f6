#pragma once

#include <optional>
#include <string>
#include <vector>

#include <c10/core/Device.h>

#include <fovea/core/device/cuda_facts.h>

namespace fovea {

enum class DeviceChoice { automatic, cpu, cuda };
inline std::vector<std::string> choice_names(DeviceChoice) { return {"auto", "cpu", "cuda"}; }

struct GpuObstacle {
  std::string cause;
  std::string mend;
};

/// Why GPU `index` cannot be used; nothing where it can.
std::optional<GpuObstacle> gpu_obstacle(const CudaFacts& facts, int index);

struct ChosenDevice {
  c10::Device device = c10::kCPU;
  int capability = 0;       ///< of a GPU
  std::string description;  ///< what was chosen, and why
};

/// Throws InputError, with the cause, where `cuda` cannot be had. So does `automatic` where a scheduler allocated
/// GPUs that cannot be used, or where some GPU works but not GPU `index`.
ChosenDevice choose_device(DeviceChoice choice, int index, const CudaFacts& facts);

/// The same from this machine's facts, which are not even looked up for `cpu`.
ChosenDevice choose_device(DeviceChoice choice, int index = 0);

}  // namespace fovea
