#pragma once

#include <optional>

#include <fovea/core/base/registry.h>
#include <fovea/core/spec/spec_draft.h>
#include <fovea/data/dataset.h>
#include <fovea/data/dataset_options.h>
#include <fovea/data/layouts/found_layout.h>
#include <fovea/data/problems.h>

namespace fovea {

struct FileListing;  // in data/walk.h

/// A way of storing labels, together with its options.
class Format {
 public:
  virtual ~Format() = default;

  /// Its own keys under `dataset`.
  virtual void declare(Fields&) {}
  /// Tells a format of several tasks which one it is read for, before anything else.
  virtual void choose_task(const std::string& /*task*/) {}

  /// Fills in what a `dataset` section may leave out for this format, before that is read.
  virtual void complete(Tree& /*dataset_section*/) const {}
  /// The names of the tasks whose truth it holds.
  virtual std::vector<std::string> tasks() const = 0;

  /// The records of `sources`, labelled by `classes`; without those, by the classes that it finds. A sample that is
  /// wrong by itself goes to `problems` instead. It logs whatever else it leaves out, and throws InputError for what
  /// concerns the whole split.
  virtual Records read(const std::vector<Source>& sources, const DatasetOptions& options,
                       const std::optional<ClassTable>& classes, Problems& problems) const = 0;

  /// For `init`: where its data for `task` lies among the files of `listing`, if any does.
  virtual FoundLayout find_layout(const FileListing& /*listing*/, const std::string& /*task*/) const { return {}; }
  /// What `find_layout` looks for, in a few words for a message. Empty where it looks for nothing.
  virtual std::string layout_in_words(const std::string& /*task*/) const { return {}; }
  /// For `init`, before the records are read: what `draft` needs beyond the layout, such as the masks' palette.
  virtual void suggest_spec(const DatasetOptions&, SpecDraft& /*draft*/) const {}

  /// The same as `read`, but it throws InputError for any problem.
  Records read_or_throw(const std::vector<Source>& sources, const DatasetOptions& options,
                        const std::optional<ClassTable>& classes) const;
};

/// The table of formats, by `dataset.format`. A program adds its own before it reads a spec. `init` tries a
/// program's formats first, and then Fovea's in their order.
Registry<Format>& formats();

}  // namespace fovea
