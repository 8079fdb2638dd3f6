#pragma once

#include <fovea/models/detection/suppression.h>
#include <fovea/models/model_options.h>

namespace fovea::experimental {

struct SsdAnchorOptions {
  std::vector<double> scales;
  std::vector<std::vector<double>> ratios;
  std::vector<double> steps;
  bool mirror_ratios = true;
  bool second_square = true;
  double offset = 0.5;

  void declare(Fields& fields);
  size_t levels() const { return scales.size() - 1; }
  /// [anchors, 2]: the widths and heights of a level's anchors, as shares of the input's shorter side.
  at::Tensor sizes(size_t level) const;
};

enum class SsdLossType { multibox, focal };
inline std::vector<std::string> choice_names(SsdLossType) { return {"multibox", "focal"}; }

struct SsdLossOptions {
  SsdLossType type = SsdLossType::multibox;
  double positive_iou = 0.5;
  double negative_iou = 0.5;
  double negative_ratio = 3;
  int64_t min_negatives = 3;
  double focal_alpha = 0.25;
  double focal_gamma = 2;
  double box_weight = 1;
  std::map<std::string, double> class_weights;

  void declare(Fields& fields);
};

enum class SsdOutput { detections, raw };
inline std::vector<std::string> choice_names(SsdOutput) { return {"detections", "raw"}; }

struct SsdOptions {
  bool lite = false;
  std::optional<int64_t> min_stride;
  SsdAnchorOptions anchors;
  std::array<double, 4> code_scales{10, 10, 5, 5};
  SsdLossOptions loss;
  NmsOptions nms{.score_threshold = 0.01, .iou = 0.45, .max_detections = 200};
  SsdOutput output = SsdOutput::detections;

  void declare(Fields& fields);
  /// Whether this is the network of the paper, whose layers after VGG-16 are fixed.
  bool is_original(const ModelOptions& common) const { return common.backbone == "vgg16" && !lite; }
  /// With the unset options filled in. Throws InputError where the lists do not fit each other.
  SsdOptions resolved(const ModelOptions& common) const;
};

}  // namespace fovea::experimental
