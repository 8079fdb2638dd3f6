#pragma once

#include <array>
#include <string_view>

#include <ATen/ATen.h>

namespace fovea {

/// An element type, and what the two weight formats call it.
struct ElementType {
  at::ScalarType type;
  std::string_view in_safetensors;
  std::string_view in_pickle;
};

inline constexpr std::array<ElementType, 10> element_types{{
    {at::kFloat, "F32", "torch.FloatStorage"},
    {at::kDouble, "F64", "torch.DoubleStorage"},
    {at::kHalf, "F16", "torch.HalfStorage"},
    {at::kBFloat16, "BF16", "torch.BFloat16Storage"},
    {at::kLong, "I64", "torch.LongStorage"},
    {at::kInt, "I32", "torch.IntStorage"},
    {at::kShort, "I16", "torch.ShortStorage"},
    {at::kChar, "I8", "torch.CharStorage"},
    {at::kByte, "U8", "torch.ByteStorage"},
    {at::kBool, "BOOL", "torch.BoolStorage"},
}};

}  // namespace fovea
