#pragma once

#include <fovea/core/base/files.h>
#include <fovea/core/metrics/evaluator.h>

namespace fovea {

/// A new TensorBoard event file in `folder`. Each write reaches the file at once.
class EventWriter {
 public:
  explicit EventWriter(const Path& folder);

  /// Tags are "<group>/<name>".
  void write(const std::string& group, const std::vector<NamedValue>& values, int64_t step) const;

 private:
  Path path_;
};

}  // namespace fovea
