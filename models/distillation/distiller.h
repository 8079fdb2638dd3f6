#pragma once

#include <fovea/core/model/taps.h>
#include <fovea/core/train/train_step.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/network.h>

namespace fovea {

/// Null unless `model` is built on a Normalize and a Backbone, as the distillation of features needs.
Backbone* distillable_backbone(Model& model);

/// The student or the teacher.
struct DistilledModel {
  std::shared_ptr<Model> model;
  InputFormat input;
  ClassTable classes;
  std::string task;
};

/// The objective of a student that learns from a teacher as well as from its labels. The teacher sees the student's
/// augmented images, scaled by the ratio of their input sizes, and normalises them itself.
class Distiller {
 public:
  /// The teacher is in evaluation mode. Throws InputError where `options` ask for what one of the two lacks.
  Distiller(DistilledModel student, DistilledModel teacher, const experimental::DistillOptions& options);

  /// The student's own terms, then "distill_logits" and "distill_features" where their weights are above 0. Those are
  /// the means of the labelled and the unlabelled images' values.
  NamedTensors losses(const Batch& batch, const TrainStep::ModelPass& as_student) const;

  /// "logits with a weight of 1".
  std::string describe() const;

 private:
  void choose_teachers_input(const experimental::DistillOptions& options);
  void require_features() const;
  /// The teacher's index of each of the student's classes, or why their logits cannot be compared.
  std::variant<std::vector<int64_t>, std::string> match_classes() const;
  /// Runs no more of `model` than the terms need.
  experimental::Taps taps_of(Model& model, const at::Tensor& images) const;
  at::Tensor at_teachers_scale(const at::Tensor& images) const;
  NamedTensors compare_with_teacher(const experimental::Taps& student, const at::Tensor& images) const;

  DistilledModel student_;
  DistilledModel teacher_;
  double temperature_;
  double logits_weight_ = 0;
  double features_weight_ = 0;
  at::Tensor teachers_classes_;  ///< [student's classes], on the teacher's device
};

}  // namespace fovea
