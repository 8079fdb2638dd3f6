#pragma once

namespace fovea {

/// The way to get what the wheel leaves out.
inline constexpr const char* full_build_hint = "or use the full build: './run build' in a checkout of Fovea";

}  // namespace fovea
