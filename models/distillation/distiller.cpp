#include <fmt/ranges.h>

#include <fovea/core/base/execution_mode.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/losses/distillation.h>
#include <fovea/models/backbones/backbone.h>
#include <fovea/models/distillation/distiller.h>

namespace fovea {

namespace {

using experimental::Taps;
using experimental::WithLogits;

template <class Part>
Part* first_part_of(Model& model) {
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (auto* part = dynamic_cast<Part*>(module.get())) return part;
  }
  return nullptr;
}

void require_offer(bool is_offered, const char* function) {
  if (is_offered) return;
  throw InputError(fmt::format("train.distill: a network's forward pass does not call {}", function),
                   "call it from your own backbone or model; see <fovea/core/model/taps.h>");
}

/// The mean over pairs of maps, from the last of both backwards.
at::Tensor mean_misalignment(const std::vector<at::Tensor>& student, const std::vector<at::Tensor>& teacher) {
  std::vector<at::Tensor> pairs;
  for (size_t back = 1; back <= std::min(student.size(), teacher.size()); ++back)
    pairs.push_back(feature_misalignment(student[student.size() - back], teacher[teacher.size() - back]));
  return at::stack(pairs).mean();
}

}  // namespace

Backbone* distillable_backbone(Model& model) {
  return first_part_of<Normalize>(model) != nullptr ? first_part_of<Backbone>(model) : nullptr;
}

Distiller::Distiller(DistilledModel student, DistilledModel teacher, const experimental::DistillOptions& options)
    : student_(std::move(student)), teacher_(std::move(teacher)), temperature_(options.temperature) {
  if (teacher_.input.bands != student_.input.bands)
    throw InputError("train.distill.teacher takes other bands or ranges than the student",
                     "give both the same model.bands, model.band_low and model.band_high");
  choose_teachers_input(options);
  const auto match = match_classes();
  const auto* obstacle = std::get_if<std::string>(&match);
  logits_weight_ = options.logits.value_or(obstacle == nullptr ? 1 : 0);
  features_weight_ = options.features.value_or(logits_weight_ == 0 ? 1 : 0);
  if (obstacle != nullptr && (logits_weight_ > 0 || features_weight_ == 0))
    throw InputError("train.distill cannot use logits, since " + *obstacle,
                     "leave out train.distill.logits and features, so that the features are used");
  if (obstacle != nullptr && !options.logits) log::info("distillation leaves out the logits, since {}", *obstacle);
  if (logits_weight_ > 0)
    teachers_classes_ = at::tensor(std::get<0>(match), at::kLong).to(teacher_.model->parameters().at(0).device());
  if (features_weight_ > 0) require_features();
}

void Distiller::choose_teachers_input(const experimental::DistillOptions& options) {
  const InputFormat& own = student_.input;
  InputFormat& input = teacher_.input;
  const auto both_use = [&](ResizeRule rule) { return own.resize == rule && input.resize == rule; };
  if (options.input_size) {
    input.height = (*options.input_size)[0];
    input.width = (*options.input_size)[1];
  } else if (both_use(ResizeRule::tiles)) {
    input = own;  // both see the images at their own scale
  } else if (both_use(ResizeRule::letterbox)) {
    const double zoom = std::min(1.0 * input.height / own.height, 1.0 * input.width / own.width);
    input.height = static_cast<int>(std::lround(zoom * own.height));
    input.width = static_cast<int>(std::lround(zoom * own.width));
  } else if (teacher_.task == student_.task && (own.resize == ResizeRule::tiles || input.resize == ResizeRule::tiles)) {
    log::warn(
        "only one of the teacher and the student uses tiles, so the teacher may see things at another scale than it "
        "knows; train.distill.input_size sets the size at which it gets the student's input");
  }
}

void Distiller::require_features() const {
  const Backbone* own = distillable_backbone(*student_.model);
  if (own == nullptr || distillable_backbone(*teacher_.model) == nullptr)
    throw InputError("train.distill.features needs a fovea::Normalize and a fovea::Backbone in both networks",
                     "build your network on those");
  if (trainable_parameters(*own).empty())
    throw InputError("train.distill would teach features, but the student's whole backbone is frozen",
                     "lower model.freeze");
}

std::variant<std::vector<int64_t>, std::string> Distiller::match_classes() const {
  const auto has_logits = [](const DistilledModel& one) {
    return dynamic_cast<WithLogits*>(one.model.get()) != nullptr;
  };
  if (!has_logits(student_)) return "only classifiers and segmenters have them";
  if (teacher_.classes.size() == 0) return "the teacher has no head";
  if (teacher_.task != student_.task || !has_logits(teacher_)) return "the teacher is a model for " + teacher_.task;
  for (const DistilledModel* one : {&student_, &teacher_}) {
    if (!dynamic_cast<const WithLogits&>(*one->model).has_exclusive_classes()) return "model.multi_label is set";
  }
  std::vector<int64_t> indices;
  std::vector<std::string> missing;
  for (const std::string& name : student_.classes.names()) {
    const std::optional<int64_t> index = teacher_.classes.find(name);
    index ? indices.push_back(*index) : missing.push_back(name);
  }
  if (!missing.empty()) return "the teacher has no class named " + first_few(missing, 5);
  return indices;
}

std::string Distiller::describe() const {
  std::vector<std::string> terms;
  if (logits_weight_ > 0) terms.push_back(fmt::format("logits with a weight of {}", logits_weight_));
  if (features_weight_ > 0) terms.push_back(fmt::format("features with a weight of {}", features_weight_));
  return fmt::format("{}, at {} x {} pixels", fmt::join(terms, " and "), teacher_.input.height, teacher_.input.width);
}

Taps Distiller::taps_of(Model& model, const at::Tensor& images) const {
  Taps taps;
  const ExecutionScope listening({.taps = &taps});
  if (logits_weight_ > 0) {
    dynamic_cast<WithLogits&>(model).logits(images);
  } else {
    first_part_of<Backbone>(model)->forward(first_part_of<Normalize>(model)->forward(images));
  }
  return taps;
}

// A crop or a trimmed batch is smaller than the student's input, and shrinks the teacher's by the same share.
at::Tensor Distiller::at_teachers_scale(const at::Tensor& images) const {
  constexpr int64_t least_side = 32;
  const int64_t height = std::max(images.size(2) * teacher_.input.height / student_.input.height, least_side);
  const int64_t width = std::max(images.size(3) * teacher_.input.width / student_.input.width, least_side);
  if (height == images.size(2) && width == images.size(3)) return images;
  return at::_upsample_bilinear2d_aa(images.to(at::kFloat), {height, width}, /*align_corners=*/false);
}

NamedTensors Distiller::compare_with_teacher(const Taps& student, const at::Tensor& images) const {
  const Taps teacher = [&] {
    const at::NoGradGuard no_grad;
    return taps_of(*teacher_.model, at_teachers_scale(images));
  }();
  NamedTensors terms;
  if (logits_weight_ > 0) {
    require_offer(student.logits.defined() && teacher.logits.defined(), "offer_logits");
    const at::Tensor wanted = teacher.logits.index_select(1, teachers_classes_);
    terms.push_back({"distill_logits", logits_weight_ * softened_divergence(student.logits, wanted, temperature_)});
  }
  if (features_weight_ > 0) {
    require_offer(!student.maps.empty() && !teacher.maps.empty(), "offer_maps");
    terms.push_back({"distill_features", features_weight_ * mean_misalignment(student.maps, teacher.maps)});
  }
  return terms;
}

NamedTensors Distiller::losses(const Batch& batch, const TrainStep::ModelPass& as_student) const {
  NamedTensors terms;
  Taps taps;
  as_student([&] {
    const ExecutionScope listening({.taps = &taps});
    terms = student_.model->losses(batch);
  });
  NamedTensors taught = compare_with_teacher(taps, batch.images);
  if (batch.unlabeled_images.defined()) {
    as_student([&] { taps = taps_of(*student_.model, batch.unlabeled_images); });
    const NamedTensors unlabeled = compare_with_teacher(taps, batch.unlabeled_images);
    for (NamedTensor& term : taught) term.tensor = (term.tensor + tensor_named(unlabeled, term.name)) / 2;
  }
  terms.insert(terms.end(), taught.begin(), taught.end());
  return terms;
}

}  // namespace fovea
