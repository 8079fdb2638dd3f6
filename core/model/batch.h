#pragma once

#include <any>
#include <functional>
#include <tuple>
#include <vector>

#include <ATen/ATen.h>

#include <fovea/core/model/input.h>

namespace fovea {

/// Holds a struct of tensors, of any type that lists them:
///
///     struct KeypointTargets {
///       at::Tensor points, visible;
///       auto tensors() { return std::tie(points, visible); }
///     };
class Targets {
 public:
  Targets() = default;

  template <class Struct>
    requires requires(Struct value) { value.tensors(); }
  Targets(Struct value)
      : value_(std::move(value)), list_([](std::any& held) {
          return std::apply([](auto & ... tensor) { return std::vector<at::Tensor*>{&tensor...}; },
                            std::any_cast<Struct&>(held).tensors());
        }) {}

  /// Throws RunError where the targets have another type.
  template <class Struct>
  const Struct& as() const {
    const auto* value = std::any_cast<Struct>(&value_);
    if (value == nullptr) fail_to_be(typeid(Struct));
    return *value;
  }

  std::vector<at::Tensor*> tensors() { return list_ != nullptr ? list_(value_) : std::vector<at::Tensor*>{}; }

 private:
  [[noreturn]] void fail_to_be(const std::type_info& wanted) const;

  std::any value_;
  std::vector<at::Tensor*> (*list_)(std::any&) = nullptr;
};

struct Batch {
  at::Tensor images;  ///< [batch, 3, height, width], RGB, uint8; with `model.bands`, those bands as floats in 0..255
  Targets targets;
  std::vector<ImageInfo> info;
  at::Tensor unlabeled_images{};  ///< like `images`, but with sizes of their own; only distillation has them

  /// A copy with `function` applied to all images and to every defined target tensor.
  Batch map(const std::function<at::Tensor(const at::Tensor&)>& function) const;
  /// The tensors that `map` visits, in its order.
  std::vector<at::Tensor> tensors() const;
};

/// An image belongs to `labels` with weight `weights`, and to `mixed_labels` with the rest (mixup and cutmix).
struct ClassTargets {
  at::Tensor labels;        ///< [batch], int64
  at::Tensor mixed_labels;  ///< [batch], int64; undefined where nothing is mixed
  at::Tensor weights;       ///< [batch], float; likewise
  at::Tensor presence{};    ///< [batch, classes], float, from 0 to 1; only where an image may have several classes

  auto tensors() { return std::tie(labels, mixed_labels, weights, presence); }
};

inline constexpr int16_t ignored_pixel = -1;

struct PixelTargets {
  /// [batch, height, width], int16: a class index or `ignored_pixel`. For evaluation each mask has its original size,
  /// and lies at the top left.
  at::Tensor masks;

  auto tensors() { return std::tie(masks); }
};

}  // namespace fovea
