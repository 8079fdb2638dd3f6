#pragma once

#include <fovea/core/base/registry.h>
#include <fovea/core/model/decoder.h>
#include <fovea/core/spec/options.h>
#include <fovea/data/loader.h>

namespace fovea {

/// What networks with the same kind of truth share on the side of the pixels: augmentation, batching and showing
/// results. An instance holds its options.
class Task {
 public:
  virtual ~Task() = default;

  /// Its own keys under `dataset`, such as `augment`.
  virtual void declare(Fields& fields) = 0;
  virtual std::string default_format() const = 0;

  virtual Pipeline training_pipeline(const InputFormat& input) const = 0;
  /// Without randomness. It must also take samples that have no truth, as `infer`'s are.
  virtual Pipeline evaluation_pipeline(const InputFormat& input) const = 0;

  /// One image's entry in predictions.json.
  virtual Tree describe(const Result& result, const ClassTable& classes) const = 0;
  /// A few words for the terminal.
  virtual std::string summarize(const Result& result, const ClassTable& classes) const = 0;
  /// Draws on the original RGB image.
  virtual void draw(const Result& result, const ClassTable& classes, cv::Mat& rgb) const = 0;
};

/// The table of tasks, by the names that networks and formats give. A program adds its own before it reads a spec.
Registry<Task>& tasks();

}  // namespace fovea
