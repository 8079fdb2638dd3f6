#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/core/device/choice.h>

namespace fovea {

/// Versions are CUDA's own numbers: 13000 is 13.0. Capabilities are major * 10 + minor: 86 is 8.6.
struct CudaBuild {
  int runtime_version = 0;
  std::vector<int> binary_capabilities;
  std::vector<int> ptx_capabilities;  ///< these also run on every later card
};

struct Gpu {
  std::string name;
  int capability = 0;
  size_t memory_bytes = 0;
};

struct CudaDriver {
  bool installed = false;
  int version = 0;     ///< the newest CUDA that it runs
  int init_error = 0;  ///< what cuInit returned
  std::string init_message;
  std::vector<Gpu> gpus;
};

struct GpuObstacle {
  std::string cause;
  std::string mend;
};

inline GpuObstacle cpu_build() { return {"this is a CPU build", "build for GPUs with './run build cuda'"}; }

/// All that decides whether a GPU can be used.
struct CudaFacts {
  std::optional<CudaBuild> build;  ///< absent in a CPU build
  CudaDriver driver;
  std::optional<std::string> visible_devices;  ///< CUDA_VISIBLE_DEVICES
  std::optional<std::string> allocation;       ///< the variable by which a scheduler gave this job GPUs
  GpuObstacle without_build = cpu_build();     ///< why `build` is absent
};

/// Asks the driver directly, so that a CPU build can report a GPU too. It creates no CUDA context.
CudaFacts find_cuda_facts();

/// "13.0".
std::string cuda_version_text(int version);

/// Why GPU `index` cannot be used; nothing where it can.
std::optional<GpuObstacle> gpu_obstacle(const CudaFacts& facts, int index);

ChosenDevice choose_device(DeviceChoice choice, int index, const CudaFacts& facts);

}  // namespace fovea
