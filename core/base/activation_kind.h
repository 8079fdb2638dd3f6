#pragma once

namespace fovea {

enum class Activation { none, relu, relu6, hardswish, hardsigmoid, sigmoid, silu, gelu };

}  // namespace fovea
