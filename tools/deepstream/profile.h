#pragma once

#include <string>
#include <vector>

#include <fovea/models/network.h>
#include <fovea/tools/deepstream/interface.h>

namespace fovea::deepstream {

/// How DeepStream takes one network: the names, scaling and outputs of TAO's export of it, and nvinfer's keys for
/// those.
struct Profile {
  /// Changes `interface`, which starts as that of the model itself.
  void (*fit_interface)(const Network& network, const ClassTable& classes, Interface& interface);
  /// The end of nvinfer's config, from `network-type` on.
  std::string (*parser_keys)(const Network& network, const ClassTable& classes);
  /// The `model.output` that the parser needs, where the network has that key.
  std::optional<std::string> output;
  /// Whether the parser also reads a file in Fovea's own layout.
  bool reads_own_layout = false;
};

/// By the network's name, or else by its task. Nothing where DeepStream has no parser for it.
std::optional<Profile> profile_of(const Network& network);

}  // namespace fovea::deepstream
