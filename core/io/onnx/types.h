#pragma once

#include <array>
#include <utility>

#include <ATen/ATen.h>

namespace fovea::onnx {

/// Each type with its number in ONNX's TensorProto.DataType.
inline constexpr std::array<std::pair<at::ScalarType, int>, 8> data_types{{{at::kFloat, 1},
                                                                           {at::kByte, 2},
                                                                           {at::kChar, 3},
                                                                           {at::kInt, 6},
                                                                           {at::kLong, 7},
                                                                           {at::kBool, 9},
                                                                           {at::kHalf, 10},
                                                                           {at::kDouble, 11}}};

inline constexpr int opset = 17;

}  // namespace fovea::onnx
