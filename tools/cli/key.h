#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fovea::cli {

/// The command line's words without -k, --key, --key-file and `encryption_key=`. The key is blanked in `argv`, which
/// `ps` shows, and is left in FOVEA_KEY, where the ranks find it. It must be called before any thread exists.
std::vector<std::string> take_key(int argc, char** argv);

}  // namespace fovea::cli
