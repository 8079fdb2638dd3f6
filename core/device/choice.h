#pragma once

#include <string>
#include <vector>

#include <c10/core/Device.h>

namespace fovea {

enum class DeviceChoice { automatic, cpu, cuda };
inline std::vector<std::string> choice_names(DeviceChoice) { return {"auto", "cpu", "cuda"}; }

struct ChosenDevice {
  c10::Device device = c10::kCPU;
  int capability = 0;       ///< of a GPU
  std::string description;  ///< what was chosen, and why
};

/// Throws InputError, with the cause, where `cuda` cannot be had. So does `automatic` where a scheduler allocated
/// GPUs that cannot be used, or where some GPU works but not GPU `index`. For `cpu`, the driver is not asked.
ChosenDevice choose_device(DeviceChoice choice, int index = 0);

}  // namespace fovea
