#pragma once

#include <fovea/core/metrics/object_matching.h>
#include <fovea/core/model/class_table.h>
#include <fovea/core/spec/options.h>

namespace fovea {

/// A class's own rule for the VOC scores.
struct ClassEvaluationOptions : voc::Rule {
  std::optional<double> own_iou;

  void declare(Fields& fields);
};

struct DetectionEvaluationOptions {
  double iou = 0.5;
  std::map<std::string, ClassEvaluationOptions> classes;
  double confusion_threshold = 0.3;

  void declare(Fields& fields);
  /// A rule for each class of the table.
  std::vector<voc::Rule> rules(const ClassTable& table) const;
};

}  // namespace fovea
