#pragma once

#include <memory>

#include <fovea/core/base/error.h>

namespace fovea {

/// An encrypted file was given no key, or a wrong one.
class KeyError : public InputError {
 public:
  using InputError::InputError;
};

class Cipher;

/// Encrypts checkpoints and exports. `make_key` in core/io gives one; null is no key.
using Key = std::shared_ptr<const Cipher>;

}  // namespace fovea
