#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fovea/data/problems.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

struct SplitCounts {
  std::string name;
  size_t images = 0;
  std::vector<int64_t> by_class;
};

struct CheckReport {
  std::vector<Problem> errors;  ///< training would stop at these
  std::vector<Problem> warnings;
  ClassTable classes;
  std::string unit;  ///< what `by_class` counts: "images" or "objects"
  std::vector<SplitCounts> splits;
  std::optional<Path> sample_sheet;

  Tree to_tree() const;
  /// For a terminal, with the first few of each kind.
  std::string describe() const;
};

/// Reads every label, decodes every image and builds the model. It writes check/report.json and check/samples.jpg in
/// the results folder. `spec_errors` are those that `read_spec` set aside.
CheckReport check(const Spec& spec, const std::vector<InputError>& spec_errors = {});

}  // namespace fovea
