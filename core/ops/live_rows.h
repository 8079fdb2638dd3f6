#pragma once

#include <ATen/ATen.h>

namespace fovea {

/// The rows of a padded list that a per-row head has to compute. On the CPU, where waiting is free and padding is not,
/// those are the valid ones; on other devices and in an export, all.
class LiveRows {
 public:
  /// `valid` is [rows], bool.
  explicit LiveRows(const at::Tensor& valid);

  /// From [rows, ...] to [live rows, ...].
  at::Tensor select(const at::Tensor& values) const;
  /// The other way, with zeros in the padded rows.
  at::Tensor restore(const at::Tensor& values) const;
  /// Which of the live rows are valid; undefined where all are known to be.
  const at::Tensor& valid() const { return live_valid_; }

 private:
  int64_t rows_;
  at::Tensor indices_;  ///< undefined where all rows are live
  at::Tensor live_valid_;
};

}  // namespace fovea
