#pragma once

// The log-probability of each pixel's true class, from logits that are enlarged bilinearly and never stored.

#include <fovea/core/kernels/resizing.h>

namespace fovea::kernels {

/// Good to about 1e-6, which is the hardware's own instruction.
FOVEA_PORTABLE float quick_exp(float value) {
#ifdef __CUDA_ARCH__
  return __expf(value);
#else
  return expf(value);
#endif
}

/// One pixel. It goes through the classes once, and rescales its sum whenever it meets a larger logit.
template <class Element>
struct PixelLikelihood {
  static constexpr int width = WidePack<Element>::width;

  Resizing resizing;  ///< its channels are the classes, padded to whole packs with logits that count for nothing
  int classes;
  const Element* logits;
  const int16_t* labels;  ///< negative where a pixel is ignored, which gives zeros
  float* log_totals;      ///< of the exponentials of all classes
  float* likelihoods;

  FOVEA_PORTABLE void operator()(int64_t pixel) const {
    const int label = load_one(labels + pixel);
    require(label < classes, "a mask has a class that the logits lack\n");
    float log_total = 0;
    float own_logit = 0;
    if (label >= 0) {
      const auto place = MapPlace::at(static_cast<int>(pixel), resizing.rows.pixels, resizing.columns.pixels, 1);
      const ResizedAxis::Taps y = resizing.rows.taps(place.y);
      const ResizedAxis::Taps x = resizing.columns.taps(place.x);
      float largest = -INFINITY;
      float total = 0;
      for (int first = 0; first < resizing.channels; first += width) {
        const auto z = resizing.corners<width>(logits + first, place.image, y.low, x.low).between(y.share, x.share);
        const float before = largest;
        unrolled<width>([&](int index) { largest = greater(largest, z[index]); });
        total *= quick_exp(before - largest);
        unrolled<width>([&](int index) {
          total += quick_exp(z[index] - largest);
          if (first + index == label) own_logit = z[index];
        });
      }
      log_total = largest + logf(total);
    }
    store_one(log_totals + pixel, log_total);
    store_one(likelihoods + pixel, own_logit - log_total);
  }
};

/// One pack of the logits' gradient. It enlarges them again, in place of reading stored probabilities.
template <class Element>
struct PixelLikelihoodBackward {
  static constexpr int width = WidePack<Element>::width;

  Resizing resizing;
  const Element* logits;
  const int16_t* labels;
  const float* log_totals;
  const float* gradient;
  Element* logit_gradient;

  FOVEA_PORTABLE void operator()(int64_t pack) const {
    const int offset = static_cast<int>(pack) * width;
    const auto cell = MapPlace::at(offset, resizing.rows.cells, resizing.columns.cells, resizing.channels);
    Corners<width> corners{};
    Floats<width> sums{};
    const auto enter = [&](int y, int x) {
      corners = resizing.corners<width>(logits + cell.channel, cell.image, y, x);
    };
    resizing.for_each_reader(cell, enter, [&](int pixel, float down, float across, float weight) {
      const int label = load_one(labels + pixel);
      const float log_total = load_one(log_totals + pixel);
      const float factor = weight * load_one(gradient + pixel);
      if (label < 0) return;
      const Floats<width> z = corners.between(down, across);
      unrolled<width>([&](int index) {
        const float truth = cell.channel + index == label ? 1 : 0;
        sums[index] += factor * (truth - quick_exp(z[index] - log_total));
      });
    });
    store_floats(logit_gradient + offset, sums);
  }
};

}  // namespace fovea::kernels
