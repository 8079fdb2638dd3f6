#pragma once

#include <fovea/models/detection/suppression.h>
#include <fovea/models/necks/fpn.h>

namespace fovea::experimental {

/// Which anchors or proposals learn.
struct SamplingOptions {
  double positive_iou;
  double negative_iou;
  int64_t samples;
  double positive_fraction;

  void declare(Fields& fields);
  int64_t max_positives() const {
    return std::max<int64_t>(static_cast<int64_t>(static_cast<double>(samples) * positive_fraction), 1);
  }
};

struct RpnOptions {
  int64_t depth = 1;
  std::vector<std::vector<double>> anchor_sizes;
  std::vector<double> anchor_ratios{0.5, 1, 2};
  SamplingOptions sampling{.positive_iou = 0.7, .negative_iou = 0.3, .samples = 256, .positive_fraction = 0.5};
  double nms_iou = 0.7;
  double min_size = 1e-3;
  std::array<int64_t, 2> candidates{2000, 1000};
  std::array<int64_t, 2> proposals{2000, 1000};

  void declare(Fields& fields);
};

struct PoolingOptions {
  int64_t samples = 2;
  double canonical_size = 224;

  void declare(Fields& fields);
};

struct BoxHeadOptions {
  int64_t pooled_size = 7;
  std::vector<int64_t> convolutions;
  bool batch_norm = false;
  std::vector<int64_t> hidden{1024, 1024};
  SamplingOptions sampling{.positive_iou = 0.5, .negative_iou = 0.5, .samples = 512, .positive_fraction = 0.25};
  std::array<double, 4> code_scales{10, 10, 5, 5};
  double min_size = 0.01;

  void declare(Fields& fields);
};

struct MaskHeadOptions {
  int64_t pooled_size = 14;
  std::vector<int64_t> convolutions{256, 256, 256, 256};
  bool batch_norm = false;
  double threshold = 0.5;

  void declare(Fields& fields);
};

struct RcnnLossOptions {
  double rpn_objectness = 1;
  double rpn_box = 1;
  double classification = 1;
  double box = 1;
  double mask = 1;
  double box_beta = 1.0 / 9;
  std::map<std::string, double> class_weights;

  void declare(Fields& fields);
};

struct RcnnOptions {
  FpnOptions fpn;
  RpnOptions rpn;
  PoolingOptions pooling;
  BoxHeadOptions box_head;
  RcnnLossOptions loss;
  NmsOptions nms;

  void declare(Fields& fields);
};

}  // namespace fovea::experimental
