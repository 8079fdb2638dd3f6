#pragma once

#include <mutex>

#include <ATen/ATen.h>

#include <fovea/core/base/random.h>

namespace fovea {

/// Seeds the generator that dropout and initialisation draw from on `device`.
inline void seed_device(at::Device device, Random random) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(random.bits());
}

}  // namespace fovea
