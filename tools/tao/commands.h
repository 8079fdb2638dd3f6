#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fovea::tao {

/// Fovea's own words for a command in TAO's form, such as `fovea detectnet_v2 train ...`; nothing for any other. It
/// warns of each flag that has no meaning here.
std::optional<std::vector<std::string>> translate_command(const std::vector<std::string>& words);

/// A command in TAO's form, for the help.
inline constexpr const char* example_command = "fovea detectnet_v2 train -e SPEC -r DIR -k KEY";

/// The first words of such commands.
std::vector<std::string> command_names();

}  // namespace fovea::tao
