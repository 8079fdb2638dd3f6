#include <fovea/models/detectnet/clustering.h>

namespace fovea {

namespace {

Detection merged(const std::vector<Detection>& members, ClusterScore score) {
  Detection all{.label = members[0].label};
  double sum = 0;
  for (const Detection& member : members) {
    for (const auto edge : {&Box::left, &Box::top, &Box::right, &Box::bottom})
      all.box.*edge += member.score * member.box.*edge;
    sum += member.score;
    all.score = std::max(all.score, member.score);
  }
  for (const auto edge : {&Box::left, &Box::top, &Box::right, &Box::bottom}) all.box.*edge /= sum;
  if (score != ClusterScore::max)
    all.score = score == ClusterScore::sum ? sum : sum / static_cast<double>(members.size());
  return all;
}

std::vector<Detection> without_overlaps(std::vector<Detection> cells, double max_iou) {
  std::ranges::stable_sort(cells, std::greater{}, &Detection::score);
  std::vector<Detection> kept;
  for (const Detection& cell : cells) {
    if (std::ranges::none_of(kept, [&](const Detection& better) { return iou(better.box, cell.box) > max_iou; }))
      kept.push_back(cell);
  }
  return kept;
}

}  // namespace

std::vector<int> dbscan(const std::vector<Detection>& cells, double eps, double min_samples) {
  std::vector<std::vector<size_t>> neighbours(cells.size());
  std::vector<double> weights(cells.size());
  for (size_t one = 0; one < cells.size(); ++one) {
    weights[one] += cells[one].score;
    for (size_t other = one + 1; other < cells.size(); ++other) {
      if (1 - iou(cells[one].box, cells[other].box) > eps) continue;
      neighbours[one].push_back(other);
      neighbours[other].push_back(one);
      weights[one] += cells[other].score;
      weights[other] += cells[one].score;
    }
  }
  std::vector<int> clusters(cells.size(), -1);
  int next = 0;
  for (size_t seed = 0; seed < cells.size(); ++seed) {
    if (clusters[seed] >= 0 || weights[seed] < min_samples) continue;
    clusters[seed] = next++;
    for (std::vector cores{seed}; !cores.empty();) {
      const size_t core = cores.back();
      cores.pop_back();
      for (const size_t neighbour : neighbours[core]) {
        if (clusters[neighbour] >= 0) continue;
        clusters[neighbour] = clusters[seed];
        if (weights[neighbour] >= min_samples) cores.push_back(neighbour);
      }
    }
  }
  return clusters;
}

std::vector<Detection> cluster(const std::vector<Detection>& cells, const ClusteringOptions& options) {
  const auto passes = [&](const Detection& found) {
    return found.score >= options.score_threshold && found.box.height() > options.min_height;
  };
  std::vector<Detection> found;
  if (options.algorithm == ClusterAlgorithm::nms) {
    std::ranges::copy_if(cells, std::back_inserter(found), passes);
    return without_overlaps(found, options.nms_iou);
  }
  std::map<int, std::vector<Detection>> groups;
  const std::vector<int> clusters = dbscan(cells, options.eps, options.min_samples);
  for (size_t index = 0; index < cells.size(); ++index) {
    if (clusters[index] >= 0) groups[clusters[index]].push_back(cells[index]);
  }
  const bool hybrid = options.algorithm == ClusterAlgorithm::hybrid;
  for (const auto& [number, members] : groups) {
    const Detection whole = merged(members, options.score);
    if (passes(whole)) std::ranges::copy(hybrid ? members : std::vector{whole}, std::back_inserter(found));
  }
  return hybrid ? without_overlaps(found, options.nms_iou) : found;
}

}  // namespace fovea
