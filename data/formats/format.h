#pragma once

#include <optional>

#include <fovea/core/base/registry.h>
#include <fovea/data/dataset.h>
#include <fovea/data/dataset_options.h>
#include <fovea/data/problems.h>

namespace fovea {

/// A way of storing labels, together with its options.
class Format {
 public:
  virtual ~Format() = default;

  /// Its own keys under `dataset`.
  virtual void declare(Fields&) {}
  /// Fills in what a `dataset` section may leave out for this format, before that is read.
  virtual void complete(Tree& /*dataset_section*/) const {}
  /// The names of the tasks whose truth it holds.
  virtual std::vector<std::string> tasks() const = 0;

  /// The records of `sources`, labelled by `classes`; without those, by the classes that it finds. A sample that is
  /// wrong by itself goes to `problems` instead. It logs whatever else it leaves out, and throws InputError for what
  /// concerns the whole split.
  virtual Records read(const std::vector<Source>& sources, const DatasetOptions& options,
                       const std::optional<ClassTable>& classes, Problems& problems) const = 0;

  /// The same, but it throws InputError for any problem.
  Records read_or_throw(const std::vector<Source>& sources, const DatasetOptions& options,
                        const std::optional<ClassTable>& classes) const;
};

/// The table of formats, by `dataset.format`. A program adds its own before it reads a spec.
Registry<Format>& formats();

}  // namespace fovea
