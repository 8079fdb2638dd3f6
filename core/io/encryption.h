#pragma once

#include <string_view>

#include <fovea/core/base/key.h>

namespace fovea {

/// A key from any text: Argon2id stretches it, and XChaCha20-Poly1305 encrypts. Throws InputError for an empty one.
Key make_key(std::string_view password);

}  // namespace fovea
