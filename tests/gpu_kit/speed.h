#pragma once

#include <functional>

#include <fovea/tools/spec/spec.h>

namespace fovea::test {

/// Times the spec's training for at least `seconds`, from its files and then on one batch that stays on the device, and
/// profiles a step. `report` gets each finding as it comes: a map with the key "files", "resident" or "kernels".
void measure_speed(const Spec& spec, double seconds, const std::function<void(const Tree&)>& report);

}  // namespace fovea::test
