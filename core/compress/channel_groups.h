#pragma once

#include <string>
#include <vector>

#include <fovea/core/compress/channels.h>
#include <fovea/core/graph/prune.h>

namespace fovea {

/// Channels that come from the same layers, and so compete with each other.
struct ChannelGroup {
  std::vector<std::string> layers;
  std::vector<size_t> channels;
};

struct ChannelGroups {
  std::vector<ChannelGroup> groups;  ///< in the graph's order, without those of excluded layers
  std::vector<double> norms;         ///< by channel: its filters' L2 norms, normalised and equalised
};

/// Throws InputError where an excluded name fits no layer.
ChannelGroups group_channels(const Graph& graph, const ChannelMap& channels, const PruneOptions& options);

}  // namespace fovea
