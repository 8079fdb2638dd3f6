#pragma once

#include <cstdint>
#include <string_view>

#include <fovea/core/base/file_handles.h>

namespace fovea {

/// 64-bit FNV-1a. Its values are stored in files, so they must not depend on the build, as `std::hash`'s do.
/// It tells apart what people change, not what an attacker makes.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    for (const unsigned char byte : bytes) value_ = (value_ ^ byte) * 0x100000001B3;
    return *this;
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  Digest& add(Number number) {
    return add(std::string_view(reinterpret_cast<const char*>(&number), sizeof(number)));
  }

  /// The bytes from `begin` to before `end`.
  Digest& add(const InputFile& file, size_t begin, size_t end) {
    constexpr size_t block_bytes = 1 << 20;
    for (std::string block; begin < end; begin += block.size()) {
      block.resize(std::min(block_bytes, end - begin));
      file.read(begin, block.data(), block.size());
      add(block);
    }
    return *this;
  }

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0xCBF29CE484222325;
};

}  // namespace fovea
