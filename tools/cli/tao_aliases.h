#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fovea::cli {

/// Fovea's own words for a command in TAO's form, such as `fovea detectnet_v2 train ...`; nothing for any other. It
/// warns of each flag that has no meaning here.
std::optional<std::vector<std::string>> translate_tao_command(const std::vector<std::string>& words);

/// The first words of such commands.
std::vector<std::string> tao_network_names();

}  // namespace fovea::cli
