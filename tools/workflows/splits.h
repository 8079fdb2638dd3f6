#pragma once

#include <memory>
#include <optional>

#include <fovea/tools/spec/spec.h>

namespace fovea {

struct TrainingData {
  ClassTable classes;
  std::shared_ptr<const Dataset> train;
  std::shared_ptr<const Dataset> val;  ///< null where the spec has neither `val` nor `val_fraction`
  int64_t val_digest = 0;              ///< of its images' names
};

/// Throws InputError where the spec does not have the split.
std::vector<Source> required_sources(const Spec& spec, Split split);

/// Reads all labels and every image's header. Throws InputError with the problems of both splits, unless
/// `dataset.skip_unreadable` allows for them.
TrainingData open_training_data(const Spec& spec);

/// A split's records without those that have `problems`. With `decodes`, every image is decoded whole.
Records read_sound_records(const Spec& spec, Split split, const std::optional<ClassTable>& classes, bool decodes,
                           Problems& problems);

/// Whether `dataset.skip_unreadable` covers a split's problems.
bool may_skip(const Spec& spec, const Records& sound, const Problems& problems);

/// Moves `dataset.val_fraction` of `train` out of it.
std::vector<Record> hold_out_validation(const Spec& spec, std::vector<Record>& train);

/// `dataset.classes`, where it is set.
std::optional<ClassTable> listed_classes(const Spec& spec);

/// One split, labelled by a trained model's `classes`. Throws InputError where the spec does not have it.
std::shared_ptr<const Dataset> open_split(const Spec& spec, Split split, const ClassTable& classes);

}  // namespace fovea
