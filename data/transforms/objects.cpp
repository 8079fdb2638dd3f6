#include <opencv2/imgproc.hpp>

#include <fovea/core/model/box_targets.h>
#include <fovea/data/batch_memory.h>
#include <fovea/data/image/opencv_geometry.h>
#include <fovea/data/transforms/objects.h>

namespace fovea {

namespace {

/// `second` after `first`.
cv::Matx23d chained(const cv::Matx23d& first, const cv::Matx23d& second) {
  return second * cv::Matx33d(first(0, 0), first(0, 1), first(0, 2), first(1, 0), first(1, 1), first(1, 2), 0, 0, 1);
}

cv::Matx23d shift_by(double x, double y) { return {1, 0, x, 0, 1, y}; }

Box box_around(const Box& box, const cv::Matx23d& change) {
  Box around{.left = INFINITY, .top = INFINITY, .right = -INFINITY, .bottom = -INFINITY};
  for (const double x : {box.left, box.right}) {
    for (const double y : {box.top, box.bottom}) {
      const cv::Vec2d corner = change * cv::Vec3d(x, y, 1);
      around = {.left = std::min(around.left, corner[0]),
                .top = std::min(around.top, corner[1]),
                .right = std::max(around.right, corner[0]),
                .bottom = std::max(around.bottom, corner[1])};
    }
  }
  return around;
}

/// One side of a window on a mask: it has the object's pixels and one more at each end, at full resolution if they fit.
struct WindowSide {
  WindowSide(double near, double far, int size, int input)
      : first(std::floor(near)), last(std::ceil(far) - 1), at_far_edge(last + 1 >= input) {
    step = std::max((last - first) / (size - 3), 1.0);
    origin = first - step;
    covered = static_cast<int>(std::lround((last - first) / step)) + 1;
  }

  double first;
  double last;
  bool at_far_edge;
  double step;
  double origin;
  int covered;
};

std::array<double, 4> draw_window(const PlacedObject& object, cv::Size input, cv::Mat& window) {
  MaskPatch patch = object.shape->mask(object.original.height, object.original.width).to_patch();
  if (patch.pixels.empty()) return {};
  cv::Mat pixels(patch.height, patch.width, CV_8U, patch.pixels.data());
  if (const auto& shown = object.shown) {
    cv::Mat inside = cv::Mat::zeros(pixels.size(), CV_8U);
    cv::rectangle(inside,
                  cv::Rect(cv::Point2d(shown->left - patch.left, shown->top - patch.top),
                           cv::Point2d(shown->right - patch.left, shown->bottom - patch.top)),
                  UINT8_MAX, cv::FILLED);
    pixels &= inside;
  }
  const WindowSide x(object.box.left, object.box.right, window.cols, input.width);
  const WindowSide y(object.box.top, object.box.bottom, window.rows, input.height);
  // OpenCV counts from the centres of pixels, and boxes from their corners.
  const cv::Matx23d to_input = chained(chained(shift_by(patch.left + 0.5, patch.top + 0.5), object.from_original),
                                       shift_by(-0.5 - x.first, -0.5 - y.first));
  cv::Mat covered = window({1, 1, x.covered, y.covered});
  cv::warpAffine(pixels, covered, chained(to_input, {1 / x.step, 0, 0, 0, 1 / y.step, 0}), covered.size());
  // RoIAlign repeats the input's last pixels beyond their centres.
  if (x.at_far_edge) window.col(x.covered).copyTo(window.col(x.covered + 1));
  if (y.at_far_edge) window.row(y.covered).copyTo(window.row(y.covered + 1));
  return {x.origin, y.origin, x.step, y.step};
}

}  // namespace

void move_objects(std::vector<PlacedObject>& objects, const cv::Matx23d& change, const Box& bounds) {
  for (PlacedObject& object : objects) {
    if (change(0, 1) != 0 || change(1, 0) != 0) {
      cv::Matx23d to_original;
      cv::invertAffineTransform(object.from_original, to_original);
      const Box shown = box_around(object.box, to_original);
      object.shown = shown.clipped_to(object.shown.value_or(shown));
    }
    const Box moved = box_around(object.box, change);
    object.visible *= share_inside(moved, bounds);
    object.box = moved.clipped_to(bounds);
    object.from_original = chained(object.from_original, change);
  }
  std::erase_if(objects, [](const PlacedObject& object) { return object.box.is_empty(); });
}

Targets box_targets(const std::vector<Sample>& samples, const TargetOptions& options) {
  size_t most = 0;
  for (const Sample& sample : samples) most = std::max(most, sample.objects.size());
  const int64_t batch = std::ssize(samples);
  const int64_t rows = padded_rows_for(most);
  BoxTargets targets{at::zeros({batch, rows, 4}), at::full({batch, rows}, padded_row, at::kLong)};
  if (options.mask_size) {
    targets.masks = at::zeros({batch, rows, *options.mask_size, *options.mask_size}, batch_memory(at::kByte));
    targets.windows = at::zeros({batch, rows, 4});
  }
  for (int64_t image = 0; image < batch; ++image) {
    int64_t row = image * rows;
    for (const PlacedObject& object : samples[image].objects) {
      const Box& box = object.box;
      const bool learnt = object.role == Object::Role::wanted && object.visible >= options.min_visible &&
                          std::min(box.width(), box.height()) >= options.min_size;
      std::ranges::copy(std::array{box.left, box.top, box.right, box.bottom},
                        targets.boxes.data_ptr<float>() + 4 * row);
      targets.labels.data_ptr<int64_t>()[row] = learnt ? object.label : ignored_row;
      if (learnt && options.mask_size && object.shape) {
        cv::Mat window(*options.mask_size, *options.mask_size, CV_8U,
                       targets.masks.data_ptr<uchar>() + row * targets.masks.stride(1));
        std::ranges::copy(draw_window(object, samples[image].image.size(), window),
                          targets.windows.data_ptr<float>() + 4 * row);
      }
      ++row;
    }
  }
  return targets;
}

}  // namespace fovea
