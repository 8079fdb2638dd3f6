#pragma once

#include <memory>
#include <string>
#include <vector>

#include <fovea/core/base/key.h>
#include <fovea/core/device/choice.h>
#include <fovea/data/formats/format.h>
#include <fovea/models/network.h>
#include <fovea/tools/tasks/task.h>

namespace fovea {

/// A whole experiment. Copies share `network`, `format` and `task`; `clone` does not.
struct Spec {
  Path results_dir;
  int64_t seed = 1234;
  DeviceChoice device = DeviceChoice::automatic;
  std::shared_ptr<Network> network;  ///< the `model` section
  DatasetOptions dataset;
  std::shared_ptr<Format> format;  ///< these two hold the rest of the `dataset` section
  std::shared_ptr<Task> task;
  TrainOptions train;
  Key key;                ///< encrypts the run's checkpoints; no file of a spec ever holds it
  Tree model_as_written;  ///< the keys that `model.inherit` leaves alone

  void declare(Fields& fields);
  Tree to_tree() const { return write_options(*this); }
  /// It also checks values that a program has set.
  Spec clone() const;
};

/// Words such as "train.epochs=5". A value that starts with a bracket, a brace or a quote is YAML, as is `null`.
/// Relative paths start at the working folder.
using Overrides = std::vector<std::string>;

/// An override that sets `key` to exactly `text`.
std::string text_override(const std::string& key, const std::string& text);

void apply_overrides(const Overrides& overrides, Tree& tree);

/// From a tree whose references are resolved. With `errors`, wrong keys go there and keep their defaults.
Spec spec_from_tree(Tree tree, std::vector<InputError>* errors = nullptr);

/// YAML that `read_spec` reads back to the same spec.
std::string spec_to_yaml(const Spec& spec);

}  // namespace fovea
