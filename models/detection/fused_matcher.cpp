#include <fovea/core/fused/fused_kernel.h>
#include <fovea/core/fused/operands.h>
#include <fovea/models/detection/fused_matcher.h>
#include <fovea/models/detection/matcher_kernel.h>

namespace fovea {

namespace {

std::vector<fused::Trial> matcher_trials(fused::TrialData& data) {
  const auto trial = [&](Matcher::Rescue rescue, at::IntArrayRef anchors, int64_t rows, int64_t extent) {
    const auto run = [=](const fused::TrialTensors& given) {
      const Matcher matcher{.positive_iou = 0.5, .negative_iou = 0.25, .rescue = rescue};
      const auto [labels, matched_rows, boxes] = matcher(given[0], {given[1], given[2]});
      return fused::TrialTensors{labels, matched_rows, boxes};
    };
    // The objects spread wider than the anchors, so that some touch none.
    return fused::Trial{{data.boxes(anchors, extent, extent / 2), data.boxes({2, rows}, extent * 5 / 4, extent / 2),
                         data.integers(7, {2, rows}) + ignored_row},
                        run};
  };
  if (data.is_large()) return {trial(Matcher::Rescue::keep_best, {200000}, 16, 1000)};
  return {trial(Matcher::Rescue::keep_best, {701}, 16, 16), trial(Matcher::Rescue::take_best, {45}, 70, 12),
          trial(Matcher::Rescue::none, {2, 301}, 16, 16)};
}

const fused::FusedKernel matcher_kernel("matcher", matcher_trials);

}  // namespace

std::optional<Matches> match_fused(const Matcher& matcher, const at::Tensor& anchors, const BoxTargets& targets) {
  const std::array sizes{targets.labels.size(0), anchors.size(-2)};
  const bool has_own_anchors = anchors.dim() == 3 && anchors.size(0) == sizes[0];
  if (!matcher_kernel.serves(anchors) || anchors.scalar_type() != at::kFloat || targets.labels.numel() == 0 ||
      (anchors.dim() != 2 && !has_own_anchors) || !fused::has_small_offsets(sizes[0] * sizes[1]))
    return std::nullopt;
  const std::array operands{fused::packed(anchors), fused::packed(targets.safe_boxes(at::kFloat)),
                            targets.labels.contiguous()};
  const auto pairs_for = [&](KernelCall& call) {
    return kernels::AnchorsAndObjects{.anchors = call.reads<float>(operands[0]),
                                      .boxes = call.reads<float>(operands[1]),
                                      .labels = call.reads<int64_t>(operands[2]),
                                      .anchor_count = static_cast<int>(sizes[1]),
                                      .rows = static_cast<int>(targets.labels.size(1)),
                                      .has_anchors_by_image = has_own_anchors,
                                      .ignored_label = ignored_row};
  };
  at::Tensor best;
  if (matcher.rescue != Matcher::Rescue::none) {
    best = at::zeros_like(operands[2]);
    KernelCall call("best_anchors", anchors.device());
    call.run_each(kernels::FindBestAnchors{pairs_for(call), call.updates<uint64_t>(best)}, sizes[0] * sizes[1]);
  }
  Matches matches{.labels = at::empty(sizes, targets.labels.options()),
                  .rows = at::empty(sizes, targets.labels.options()),
                  .boxes = at::empty({sizes[0], sizes[1], 4}, anchors.options())};
  KernelCall call("matcher", anchors.device());
  call.run_each(kernels::MatchAnchors{.pairs = pairs_for(call),
                                      .best = call.reads<uint64_t>(best),
                                      .takes_best = matcher.rescue == Matcher::Rescue::take_best,
                                      .positive_iou = static_cast<float>(matcher.positive_iou),
                                      .negative_iou = static_cast<float>(matcher.negative_iou),
                                      .unused_label = unused_anchor,
                                      .labels = call.writes<int64_t>(matches.labels),
                                      .rows = call.writes<int64_t>(matches.rows),
                                      .boxes = call.writes<float>(matches.boxes)},
                sizes[0] * sizes[1]);
  return matches;
}

}  // namespace fovea
