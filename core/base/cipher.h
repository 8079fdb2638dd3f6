#pragma once

#include <string>
#include <string_view>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/key.h>

namespace fovea {

/// What a Key does. It is abstract, so that core needs no cryptographic library.
class Cipher {
 public:
  /// How every encrypted file starts.
  static constexpr std::string_view signature =
      "\x89"
      "FOVEA-ENCRYPTED";

  virtual ~Cipher() = default;
  virtual std::string encrypt(std::string_view plain) const = 0;
  /// Throws KeyError for another key's file, and InputError for a damaged one.
  virtual std::string decrypt(const InputFile& file) const = 0;
};

bool is_encrypted(const InputFile& file);

/// The file itself, or, where it is encrypted, its plain content in memory.
InputFile open_with_key(const Path& path, const Key& key);

/// Writes `bytes`, encrypted where there is a key. The caller commits `file`.
void write_with_key(std::string_view bytes, const Key& key, AtomicFile& file);

}  // namespace fovea
