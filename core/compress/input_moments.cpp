#include <fovea/core/compress/fold.h>
#include <fovea/core/compress/input_moments.h>

namespace fovea {

at::Tensor InputMoments::Sums::variances() const {
  return ((products.dim() == 2 ? products.diagonal() : products) / samples - (plain / samples).square()).clamp_min(0);
}

at::Tensor InputMoments::Sums::regularized() const {
  const double share = std::max(0.01, 0.1 * static_cast<double>(plain.numel()) / static_cast<double>(samples));
  return products / samples + at::eye(plain.numel(), at::kDouble) * (share * variances().mean() + 1e-12);
}

InputMoments::InputMoments(const Graph& graph, Model& model, const ImageFeed& images) : graph_(graph) {
  constexpr int64_t widest = 3072;
  std::multimap<ValueId, ValueId> weights_reading;
  for (const Node& node : graph.nodes) {
    const auto layer = as_weighted(graph, node);
    if (!layer || layer->groups > 1) continue;
    weights_reading.emplace(layer->input, layer->weight);
    by_weight_[layer->weight].layer = *layer;
  }
  observe(model, images, [&](ValueId id, const at::Tensor& tensor) {
    for (auto [entry, end] = weights_reading.equal_range(id); entry != end; ++entry) {
      Sums& sums = by_weight_.at(entry->second);
      const at::Tensor rows =
          tensor.movedim(sums.layer.channel_dim, -1).reshape({-1, tensor.size(sums.layer.channel_dim)});
      const at::Tensor products = (rows.size(1) > widest ? rows.square().sum(0) : rows.t().mm(rows)).to(at::kDouble);
      const at::Tensor plain = rows.sum(0).to(at::kDouble);
      sums.products = sums.samples == 0 ? products : sums.products + products;
      sums.plain = sums.samples == 0 ? plain : sums.plain + plain;
      sums.samples += rows.size(0);
    }
  });
}

std::vector<double> InputMoments::saliencies(const ChannelMap& channels) const {
  Graph folded = graph_;  // so that each filter has the scale at which it matters
  fold_batch_norms(folded);
  std::vector<double> all(channels.count);
  for (const auto& [weight, sums] : by_weight_) {
    const ChannelMap::Axis& axis = channels.axis(weight, sums.layer.reading_dim);
    if (axis.empty()) continue;
    const at::Tensor reach = folded[weight].constant.movedim(sums.layer.reading_dim, 0).flatten(1).square().sum(1);
    at::Tensor unexplained = sums.variances();
    if (sums.products.dim() == 2)
      unexplained = at::minimum(unexplained, sums.regularized().inverse().diagonal().reciprocal());
    const at::Tensor shares = (unexplained * reach / ((sums.variances() * reach).sum() + 1e-30)).contiguous();
    for (size_t position = 0; position < axis.size(); ++position)
      all[axis[position]] += shares.data_ptr<double>()[position];
  }
  return all;
}

void InputMoments::merge_into_kept(const ChannelMap& channels, const std::vector<bool>& kept,
                                   const TensorMap& weights) const {
  const at::NoGradGuard no_grad;
  for (const auto& [id, sums] : by_weight_) {
    std::array<std::vector<int64_t>, 2> positions;
    for (int64_t position = 0; const size_t channel : channels.axis(id, sums.layer.reading_dim))
      positions[kept[channel] ? 1 : 0].push_back(position++);
    if (positions[0].empty() || graph_[id].name.empty() || sums.products.dim() != 2) continue;
    const at::Tensor gone = at::tensor(positions[0], at::kLong);
    const at::Tensor staying = at::tensor(positions[1], at::kLong);
    const at::Tensor moments = sums.regularized().index_select(0, staying);
    const at::Tensor mixture =
        at::linalg_solve(moments.index_select(1, staying), moments.index_select(1, gone));  // [staying, gone]
    const at::Tensor weight = weights.at(graph_[id].name).movedim(sums.layer.reading_dim, 0);
    weight.index_add_(0, staying, at::tensordot(mixture.to(weight.scalar_type()), weight.index_select(0, gone), 1, 0));
  }
}

}  // namespace fovea
