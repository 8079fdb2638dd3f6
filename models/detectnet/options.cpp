#include <fovea/models/detectnet/options.h>

namespace fovea::experimental {

void ClusteringOptions::declare(Fields& fields) {
  fields.add("algorithm", algorithm, "`hybrid` is NMS on the cells of the clusters that DBSCAN keeps.");
  fields.add("coverage_threshold", coverage_threshold, "A cell proposes its box where its coverage is above this.",
             fraction_below_one);
  fields.add("eps", eps, "DBSCAN's neighbours have 1 - IoU of at most this.", fraction_below_one);
  fields.add("min_samples", min_samples, "The summed coverage of its neighbours that makes a cell a core.",
             at_least(0));
  fields.add("score", score, "Of a cluster, from its cells' coverages. `sum` is TAO's, and exceeds 1.");
  fields.add("nms_iou", nms_iou, "For `nms` and `hybrid`.", probability);
  fields.add("score_threshold", score_threshold, "The least score of a cluster, or with `nms` of a cell.", at_least(0));
  fields.add("min_height", min_height, "A box must be taller than this, in the input's pixels.", at_least(0));
}

void CoverageOptions::declare(Fields& fields) {
  fields.add("center", center, "Of an object's ellipse, in x and y, as shares of its box.", between(0.01, 0.99));
  fields.add("radius", radius, "In x and y, as shares of the way from there to the nearer edge.", above(0));
  fields.add("min_radius", min_radius, "In cells. Smaller ellipses grow to it.", at_least(0));
  fields.add("dead_zone", dead_zone, "How far from the ellipse to the box's edge an object erases those behind it.",
             probability);
}

void DetectNetLossOptions::declare(Fields& fields) {
  fields.add("class_weight", class_weight, "Relative to the other classes'.", above(0));
  fields.add("foreground_weight", foreground_weight, "Of covered cells; the others weigh 1 minus it.",
             {.low = 0, .high = 1, .includes_low = false, .includes_high = false});
  fields.add("objective_weights", objective_weights, "Of coverage and box, relative to each other, at the start.",
             above(0));
  fields.add("objective_targets", objective_targets,
             "The ratio of the two weighted terms that `auto_weighting` aims at.", above(0));
}

void DetectNetOptions::declare(Fields& fields) {
  fields.add("coverage", coverage, "");
  fields.add("loss", loss, "");
  fields.add("auto_weighting", auto_weighting, "Whether each epoch's losses set the next one's objective weights.");
  fields.add("weight_limits", weight_limits, "The least and the most that `auto_weighting` gives an objective.",
             probability);
  fields.add("clustering", clustering, "");
  fields.require("weight_limits", [this] { return weight_limits[0] <= weight_limits[1]; }, "must be [least, most]");
}

}  // namespace fovea::experimental
