#include <algorithm>
#include <set>

#include <fnmatch.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/compress/channel_groups.h>
#include <fovea/core/graph/operators.h>
#include <fovea/core/model/weight_layout.h>

namespace fovea {

namespace {

/// The module of a weight, or of the first one that a computed kernel was made from.
std::string layer_name(const Graph& graph, ValueId weight) {
  const std::string& name = graph[weight].name;
  if (!name.empty()) return name.substr(0, name.rfind('.'));
  const auto maker = std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.outputs.at(0) == weight; });
  const auto source = maker == graph.nodes.end() ? std::nullopt : tensor_argument(*maker, "self");
  return source ? layer_name(graph, *source) : "(unnamed)";
}

at::Tensor normalized_norms(const at::Tensor& weight, int64_t filter_dim, FilterNormalizer normalizer) {
  const at::Tensor norms = weight.movedim(filter_dim, 0).flatten(1).to(at::kDouble).norm(2, 1);
  const at::Tensor divisor = normalizer == FilterNormalizer::max ? norms.max() : norms.norm() / norms.numel();
  return norms / divisor.clamp_min(1e-30);
}

double equalized(const std::vector<double>& norms, Equalization equalization) {
  if (equalization == Equalization::largest) return std::ranges::max(norms);
  if (equalization == Equalization::smallest) return std::ranges::min(norms);
  const bool geometric = equalization == Equalization::geometric_mean;
  double mean = 0;
  for (const double norm : norms) mean += (geometric ? std::log(norm) : norm) / static_cast<double>(norms.size());
  return geometric ? std::exp(mean) : mean;
}

bool is_named_by(const std::string& layer, const std::string& pattern) {
  return is_under(layer, pattern) || fnmatch(pattern.c_str(), layer.c_str(), 0) == 0;
}

}  // namespace

ChannelGroups group_channels(const Graph& graph, const ChannelMap& channels, const PruneOptions& options) {
  std::vector<std::string> names;
  std::vector<std::set<size_t>> makers(channels.count);  // indices into `names`
  std::vector<std::vector<double>> norms(channels.count);
  std::set<ValueId> seen;
  for (const Node& node : graph.nodes) {
    const auto layer = as_weighted(graph, node);
    if (!layer || !seen.insert(layer->weight).second) continue;
    const std::string name = layer_name(graph, layer->weight);
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (index == names.size()) names.push_back(name);
    const at::Tensor own = normalized_norms(graph[layer->weight].constant, layer->filter_dim, options.normalizer);
    for (const double* norm = own.data_ptr<double>();
         const size_t channel : channels.axis(layer->weight, layer->filter_dim)) {
      makers[channel].insert(index);
      norms[channel].push_back(*norm++);
    }
  }
  for (const std::string& pattern : options.excluded) {
    if (std::ranges::none_of(names, [&](const std::string& name) { return is_named_by(name, pattern); }))
      throw InputError(fmt::format("the excluded layer '{}' is not in the model", pattern),
                       suggest(pattern, names, "the layers"));
  }

  ChannelGroups found{.norms = std::vector<double>(channels.count)};
  std::map<std::set<size_t>, std::vector<size_t>> by_makers;
  for (size_t channel = ChannelMap::fixed + 1; channel < channels.count; ++channel) {
    if (makers[channel].empty()) continue;
    by_makers[makers[channel]].push_back(channel);
    found.norms[channel] = equalized(norms[channel], options.equalization);
  }
  for (const auto& [indices, members] : by_makers) {
    ChannelGroup group{.channels = members};
    bool is_excluded = false;
    for (const size_t index : indices) {
      group.layers.push_back(names[index]);
      is_excluded |= std::ranges::any_of(
          options.excluded, [&](const std::string& pattern) { return is_named_by(names[index], pattern); });
    }
    if (!is_excluded) found.groups.push_back(std::move(group));
  }
  return found;
}

}  // namespace fovea
