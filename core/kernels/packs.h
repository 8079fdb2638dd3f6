#pragma once

// How the fused kernels touch the GPU's memory: in packs of neighbouring elements, up to 16 bytes an instruction. They
// compute in FP32 whatever the elements are.

#include <cstring>
#include <type_traits>

#include <fovea/core/kernels/portable.h>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#else
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
#endif

namespace fovea::kernels {

struct Half {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

FOVEA_PORTABLE float widened(float value) { return value; }
FOVEA_PORTABLE void round_into(float& element, float value) { element = value; }

#ifdef __CUDACC__
FOVEA_PORTABLE float widened(Half value) { return __half2float(__ushort_as_half(value.bits)); }
FOVEA_PORTABLE float widened(BFloat16 value) { return __bfloat162float(__ushort_as_bfloat16(value.bits)); }
FOVEA_PORTABLE void round_into(Half& element, float value) { element.bits = __half_as_ushort(__float2half(value)); }
FOVEA_PORTABLE void round_into(BFloat16& element, float value) {
  element.bits = __bfloat16_as_ushort(__float2bfloat16(value));
}
#else
inline float widened(Half value) { return c10::Half(value.bits, c10::Half::from_bits()); }
inline float widened(BFloat16 value) { return c10::BFloat16(value.bits, c10::BFloat16::from_bits()); }
inline void round_into(Half& element, float value) { element.bits = c10::Half(value).x; }
inline void round_into(BFloat16& element, float value) { element.bits = c10::BFloat16(value).x; }
#endif

inline constexpr int widest_access = 16;

template <class Item, int Width>
struct alignas(sizeof(Item) * Width < widest_access ? sizeof(Item) * Width : widest_access) Pack {
  using Element = Item;
  static constexpr int width = Width;

  Item items[Width];

  FOVEA_PORTABLE Item& operator[](int index) { return items[index]; }
  FOVEA_PORTABLE const Item& operator[](int index) const { return items[index]; }
};

template <int Width>
using Floats = Pack<float, Width>;

template <class Element>
using WidePack = Pack<Element, widest_access / sizeof(Element)>;

/// Calls `DO(pack)` for every pack that a kernel over channels is compiled for. Those of one serve odd widths.
#define FOVEA_FOR_EACH_PACK(DO) \
  DO(WidePack<float>)           \
  DO(WidePack<Half>) DO(WidePack<BFloat16>) DO(Pack<float, 1>) DO(Pack<Half, 1>) DO(Pack<BFloat16, 1>)

/// Calls `visit(index)` for each index below `Count`, unrolled.
template <int Count, class Visit>
FOVEA_PORTABLE void unrolled(const Visit& visit) {
  FOVEA_UNROLL
  for (int index = 0; index < Count; ++index) visit(index);
}

template <class Value>
FOVEA_PORTABLE void note_access([[maybe_unused]] const Value* memory, [[maybe_unused]] bool writes) {
#ifndef __CUDACC__
  if (Emulator* emulator = current_emulator()) emulator->access(memory, sizeof(Value), writes);
#endif
}

/// The integer type that a GPU moves in one instruction. A struct of narrower members may take one for each member.
#ifdef __CUDACC__
template <class Value>
using Word = std::conditional_t<sizeof(Value) == 16, uint4, std::conditional_t<sizeof(Value) == 8, uint2, Value>>;
#else
template <class Value>
using Word = Value;
#endif

template <class Value>
FOVEA_PORTABLE Value load_one(const Value* from) {
  note_access(from, /*writes=*/false);
  const Word<Value> word = *reinterpret_cast<const Word<Value>*>(from);
  Value value;
  memcpy(&value, &word, sizeof(value));
  return value;
}

template <class Value>
FOVEA_PORTABLE void store_one(Value* to, const Value& value) {
  note_access(to, /*writes=*/true);
  Word<Value> word;
  memcpy(&word, &value, sizeof(value));
  *reinterpret_cast<Word<Value>*>(to) = word;
}

/// As they are stored, which takes half the registers of `load_floats` for half precision.
template <int Width, class Element>
FOVEA_PORTABLE Pack<Element, Width> load(const Element* from) {
  if constexpr (sizeof(Element) * Width <= widest_access) {
    return load_one(reinterpret_cast<const Pack<Element, Width>*>(from));
  } else {
    constexpr int part = WidePack<Element>::width;
    Pack<Element, Width> whole;
    unrolled<Width / part>([&](int first) {
      const WidePack<Element> loaded = load<part>(from + first * part);
      unrolled<part>([&](int index) { whole[first * part + index] = loaded[index]; });
    });
    return whole;
  }
}

template <class Element, int Width>
FOVEA_PORTABLE Floats<Width> widened(const Pack<Element, Width>& pack) {
  Floats<Width> values;
  unrolled<Width>([&](int index) { values[index] = widened(pack[index]); });
  return values;
}

template <int Width, class Element>
FOVEA_PORTABLE Floats<Width> load_floats(const Element* from) {
  return widened(load<Width>(from));
}

template <class Element, int Width>
FOVEA_PORTABLE void store_floats(Element* to, const Floats<Width>& values) {
  Pack<Element, Width> pack;
  unrolled<Width>([&](int index) { round_into(pack[index], values[index]); });
  store_one(reinterpret_cast<Pack<Element, Width>*>(to), pack);
}

/// Adds to memory that other threads add to as well.
FOVEA_PORTABLE void add_atomically(float* to, float value) {
#ifdef __CUDA_ARCH__
  atomicAdd(to, value);
#else
  store_one(to, load_one(to) + value);
#endif
}

}  // namespace fovea::kernels
