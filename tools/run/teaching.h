#pragma once

#include <fovea/models/distillation/distiller.h>
#include <fovea/tools/run/job.h>
#include <fovea/tools/run/model_file.h>

namespace fovea {

/// What `train.distill` names.
struct Teaching {
  LoadedModel teacher;
  std::shared_ptr<const Dataset> unlabeled;  ///< null where there are no such images

  /// For the spec's network, as `student`.
  Distiller distiller(const Spec& spec, const std::shared_ptr<Model>& student, const ClassTable& classes) const;
  /// The unlabelled images' batches from `first_step` on.
  std::unique_ptr<Loader> unlabeled_loader(const Spec& spec, const Job& job, int64_t first_step) const;
  /// The images that reach the student through the teacher, or without labels.
  void add_images_to(ImageMemory& trained_on) const;
  /// Of the teacher's weights and the unlabelled images' content.
  int64_t digest() const;
};

/// Throws InputError where the teacher is a checkpoint that the spec's own run would replace.
void require_teacher_of_another_run(const Spec& spec);

/// Nothing where the spec has no teacher. Throws InputError for a teacher or an image that cannot be read.
std::optional<Teaching> open_teaching(const Spec& spec, at::Device device);

}  // namespace fovea
