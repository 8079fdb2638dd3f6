#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/metrics/evaluator.h>

namespace fovea {

/// A new TensorBoard event file in `folder`. Each write reaches the file at once.
class EventWriter {
 public:
  /// TensorBoard drops what earlier files hold from `first_step` on, as work that a crash has lost.
  EventWriter(const Path& folder, int64_t first_step);

  /// Tags are "<group>/<name>".
  void write(const std::string& group, const std::vector<NamedValue>& values, int64_t step) const;

 private:
  Path path_;
};

}  // namespace fovea
