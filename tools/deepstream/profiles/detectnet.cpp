#include <fovea/models/detectnet/network.h>
#include <fovea/tools/deepstream/conventions.h>
#include <fovea/tools/deepstream/profiles/profiles.h>
#include <fovea/tools/tasks/task.h>

namespace fovea::deepstream {

namespace {

using experimental::ClusterAlgorithm;
using experimental::ClusteringOptions;
using experimental::ClusterScore;

std::string clustering_keys(const std::vector<ClusteringOptions>& classes) {
  const ClusterAlgorithm algorithm = classes.at(0).algorithm;
  if (std::ranges::count(classes, algorithm, &ClusteringOptions::algorithm) != std::ssize(classes))
    log::warn("DeepStream clusters all classes alike, so its config has {} for all", name_of(algorithm));
  const bool by_nms = algorithm == ClusterAlgorithm::nms;
  std::string text = fmt::format("network-type=0\ncluster-mode={}\n", 1 + static_cast<int>(algorithm));
  for (size_t index = 0; index < classes.size(); ++index) {
    const ClusteringOptions& own = classes[index];
    const bool sums = !by_nms && own.score == ClusterScore::sum;
    text += fmt::format("\n[class-attrs-{}]\npre-cluster-threshold={}\npost-cluster-threshold={}\ndetected-min-h={}\n",
                        index, own.coverage_threshold, std::max(sums ? 0 : own.score_threshold, least_shown_score),
                        std::lround(own.min_height));
    if (!by_nms)
      text += fmt::format("eps={}\nminBoxes=1\ndbscan-min-score={}\n", own.eps,
                          std::max(own.min_samples, sums ? own.score_threshold : 0));
    if (algorithm != ClusterAlgorithm::dbscan) text += fmt::format("nms-iou-threshold={}\n", own.nms_iou);
  }
  return text;
}

void fit_detectnet(const Network&, const ClassTable&, Interface& interface) {
  interface.input = {.name = "input_1", .scale = 1.0 / 255};
}

std::string detectnet_keys(const Network& network, const ClassTable& classes) {
  const auto* built_in = dynamic_cast<const experimental::DetectNetNetwork*>(&network);
  if (built_in == nullptr) return clustering_keys(std::vector<ClusteringOptions>(classes.size()));
  return clustering_keys(built_in->detectnet.clustering.resolved(classes, "model.clustering"));
}

}  // namespace

Profile detectnet_profile() {
  return {.fit_interface = fit_detectnet, .parser_keys = detectnet_keys, .reads_own_layout = true};
}

}  // namespace fovea::deepstream
