#include <algorithm>

#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/core/compress/channel_groups.h>
#include <fovea/core/compress/cost.h>
#include <fovea/core/compress/input_moments.h>
#include <fovea/core/graph/capture.h>
#include <fovea/core/graph/prune.h>
#include <fovea/core/ops/normalize.h>

namespace fovea {

namespace {

int64_t count_parameters(const Model& model) {
  int64_t count = 0;
  for (const at::Tensor& parameter : model.parameters()) count += parameter.numel();
  return count;
}

class Pruner {
 public:
  Pruner(Model& model, Graph graph, const PruneOptions& options)
      : model_(model),
        options_(options),
        graph_(std::move(graph)),
        channels_(find_channels(graph_, model.weight_layout().from_spec)),
        grouped_(group_channels(graph_, channels_, options)) {}

  PruneReport run(const ImageFeed& images) {
    if (grouped_.groups.empty())
      throw InputError("the model has no channel that can be removed",
                       "each reaches an output, an excluded layer, or an operator that pruning does not follow");
    if (options_.keep) require_reachable();
    std::optional<InputMoments> moments;
    if (images) moments.emplace(graph_, model_, images);
    const std::vector<double> scores = scores_with(moments);
    const std::vector<bool> kept =
        kept_above(scores, options_.keep ? threshold_for_target(scores) : options_.threshold);

    PruneReport report{{count_parameters(model_)}, {multiply_adds(graph_), cost_with(kept)}};
    for (const auto& [layers, members] : grouped_.groups)
      report.groups.push_back({layers, {std::ssize(members), std::ranges::count_if(members, [&](size_t channel) {
                                          return kept[channel];
                                        })}});
    if (moments) moments->merge_into_kept(channels_, kept, weights_of(model_));
    cut_weights(kept);
    report.parameters[1] = count_parameters(model_);
    return report;
  }

 private:
  double cost_with(const std::vector<bool>& kept) const {
    return multiply_adds(graph_, [&](ValueId id, int64_t dim) {
      const Extent& whole = graph_[id].shape[dim];
      return whole.fixed + whole.per_image -
             std::ranges::count_if(channels_.axis(id, dim), [&](size_t channel) { return !kept[channel]; });
    });
  }

  static std::vector<size_t> best_first(std::vector<size_t> members, const std::vector<double>& scores) {
    std::ranges::stable_sort(members, std::greater{}, [&](size_t channel) { return scores[channel]; });
    return members;
  }

  std::vector<bool> kept_above(const std::vector<double>& scores, double threshold) const {
    std::vector<bool> kept(channels_.count, true);
    for (const ChannelGroup& group : grouped_.groups) {
      const int64_t passing =
          std::ranges::count_if(group.channels, [&](size_t channel) { return scores[channel] > threshold; });
      const int64_t granules =
          (std::max(passing, options_.min_filters) + options_.granularity - 1) / options_.granularity;
      const std::vector<size_t> order = best_first(group.channels, scores);
      for (int64_t place = granules * options_.granularity; place < std::ssize(order); ++place)
        kept[order[place]] = false;
    }
    return kept;
  }

  std::vector<double> scores_with(const std::optional<InputMoments>& moments) const {
    if (!options_.keep) return grouped_.norms;
    if (!moments) return ranks(grouped_.norms);
    return options_.same_share ? ranks(moments->saliencies(channels_)) : saliency_per_cost(*moments);
  }

  /// Scores under which every group loses the same share, and of its channels those of the least `worth`.
  std::vector<double> ranks(const std::vector<double>& worth) const {
    std::vector<double> scores(channels_.count);
    for (double tie_break = 0; const ChannelGroup& group : grouped_.groups) {
      tie_break -= 1e-9;
      for (double place = 0; const size_t channel : best_first(group.channels, worth))
        scores[channel] = 1 - place++ / static_cast<double>(group.channels.size()) + tie_break;
    }
    return scores;
  }

  std::vector<double> saliency_per_cost(const InputMoments& moments) const {
    std::vector<double> scores = moments.saliencies(channels_);
    const double whole = multiply_adds(graph_);
    for (const ChannelGroup& group : grouped_.groups) {
      std::vector<bool> kept(channels_.count, true);
      kept[group.channels[0]] = false;
      const double saved = std::max(whole - cost_with(kept), 1.0);
      // Each saliency assumes that the group's other channels stay. Channels that stand in for one another would all
      // go together, so they count for more as the group runs out.
      for (double place = 1; const size_t channel : best_first(group.channels, scores)) {
        const double share_left = place++ / static_cast<double>(group.channels.size());
        scores[channel] /= saved * share_left * share_left;
      }
    }
    return scores;
  }

  void require_reachable() const {
    const double least = cost_with(kept_above(grouped_.norms, INFINITY)) / multiply_adds(graph_);
    if (least <= *options_.keep) return;
    throw InputError(fmt::format("{} of the multiply-adds are to be kept, but {:.3f} is the least that pruning leaves",
                                 *options_.keep, least),
                     "outputs, excluded layers, attention and whatever a layer norm reads keep their widths; keep "
                     "more, or lower the least number of filters");
  }

  double threshold_for_target(const std::vector<double>& scores) const {
    std::vector<double> thresholds = scores;
    thresholds.push_back(-1);
    std::ranges::sort(thresholds);
    const double target = *options_.keep * multiply_adds(graph_);
    return *std::partition_point(thresholds.begin(), thresholds.end() - 1,
                                 [&](double threshold) { return cost_with(kept_above(scores, threshold)) > target; });
  }

  void cut_weights(const std::vector<bool>& kept) const {
    const TensorMap weights = weights_of(model_);
    for (size_t index = 0; index < graph_.values.size(); ++index) {
      if (graph_.values[index].name.empty()) continue;
      const at::Tensor& weight = weights.at(graph_.values[index].name);
      for (int64_t dim = 0; dim < weight.dim(); ++dim) {
        const ChannelMap::Axis& axis = channels_.axis(ValueId{index}, dim);
        std::vector<int64_t> positions;
        for (size_t position = 0; position < axis.size(); ++position) {
          if (kept[axis[position]]) positions.push_back(static_cast<int64_t>(position));
        }
        if (positions.size() < axis.size())
          weight.set_data(weight.detach().index_select(dim, at::tensor(positions, at::kLong)).contiguous());
      }
    }
  }

  Model& model_;
  const PruneOptions& options_;
  Graph graph_;
  ChannelMap channels_;
  ChannelGroups grouped_;
};

}  // namespace

std::string PruneReport::describe() const {
  std::string text;
  for (const auto& [layers, channels] : groups)
    text += fmt::format("{:>5} -> {:<5} {}\n", channels[0], channels[1], first_few(layers, 3));
  const auto line = [](const char* title, double before, double after) {
    return fmt::format("{:<14} {:.3f} M -> {:.3f} M ({:.3f})\n", title, before / 1e6, after / 1e6, after / before);
  };
  return text + line("parameters", static_cast<double>(parameters[0]), static_cast<double>(parameters[1])) +
         line("multiply-adds", multiply_adds[0], multiply_adds[1]);
}

PruneReport prune(Model& model, int64_t height, int64_t width, const PruneOptions& options, const ImageFeed& images) {
  if (options.keep && !(*options.keep > 0 && *options.keep <= 1))
    throw InputError(fmt::format("the share to keep is {}, but must be above 0 and at most 1", *options.keep),
                     "0.5 keeps half of the multiply-adds");
  if (options.granularity < 1 || options.min_filters < 1 ||
      std::max(options.granularity, options.min_filters) > INT32_MAX || !(options.threshold >= 0))
    throw InputError(
        fmt::format("the granularity ({}) and the least number of filters ({}) must be counts from 1, and the "
                    "threshold ({}) at least 0",
                    options.granularity, options.min_filters, options.threshold));
  const int64_t channels = experimental::input_channels_of(model);
  PruneReport report = Pruner(model, capture(model, height, width, channels), options).run(images);
  try {
    const EvaluationScope evaluating(model);
    model.predict(at::zeros({2, channels, height, width}));
  } catch (const c10::Error& error) {
    throw RunError("the model does not run on its pruned weights: " + message_of(error),
                   "a layer must read its widths and groups from its tensors; exclude those that do not");
  }
  return report;
}

}  // namespace fovea
