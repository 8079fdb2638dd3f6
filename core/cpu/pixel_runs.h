#pragma once

// The two ends of a convolution that works on a few pixels at a time. While those are in the cache, it does the work of
// the batch norms before and after it.

#include <algorithm>

#include <ATen/ATen.h>

#include <fovea/core/cpu/curve.h>
#include <fovea/core/cpu/eligibility.h>

namespace fovea::cpu {

/// Pixels in a thread's own buffer, `pitch` numbers apart.
template <class Number>
struct Run {
  Number* values;
  int64_t pitch;
  int64_t pixels;
};

/// A thread's own buffer, of zeros at first. It starts on a cache line.
template <class Number>
class Scratch {
 public:
  explicit Scratch(int64_t count) : lines_((count * sizeof(Number) + sizeof(Line) - 1) / sizeof(Line)) {}
  Number* data() { return lines_.front().numbers; }

 private:
  struct alignas(64) Line {
    Number numbers[64 / sizeof(Number)];
  };

  std::vector<Line> lines_;
};

/// Calls `visit(lanes, channel, first pixel, end pixel)` for groups of channels, in strips that fit the first cache.
template <class Number, class Visit>
void for_each_strip_of(int64_t pixels, int64_t channels, const Visit& visit) {
  const int64_t strip = std::clamp<int64_t>(512 / channels, 4, 32);
  vectorized<Number>([&]<class Widest>(Widest) FOVEA_INLINE {
    const Visit own = visit;  // a copy, which no store can alias
    for (int64_t first = 0; first < pixels; first += strip) {
      for_each_group<Widest, Number>(0, channels, [&](auto lanes, int64_t channel) FOVEA_INLINE {
        own(lanes, channel, first, std::min(first + strip, pixels));
      });
    }
  });
}

/// Calls `visit(constant)` with the activation as a type, so that no loop tests it.
template <class Visit>
void with_activation(Activation activation, const Visit& visit) {
  using enum Activation;
  if (activation == relu) return visit(std::integral_constant<Activation, relu>());
  if (activation == relu6) return visit(std::integral_constant<Activation, relu6>());
  if (activation == hardswish) return visit(std::integral_constant<Activation, hardswish>());
  visit(std::integral_constant<Activation, none>());
}

/// A convolution's side toward its input, which is activation((values - centre) * scale + shift).
template <class Number>
struct InputSide {
  const Number* values;
  const Number* lines;  ///< [1 or images, 3, channels]: the centres, the scales and the shifts
  int64_t channels;
  int64_t pixels_a_line;
  Activation activation;
  Number* value_gradient;  ///< for the backward pass
  /// This part's, a row of [2, channels] for each line: of the activation's input's gradient, plain and times the
  /// centred values.
  Number* sums;
  int64_t sums_pitch;
  int64_t* lines_by_row;  ///< where it notes the rows that it has used

  void read(int64_t first, const Run<Number>& to) const {
    for_each_line(first, to, [&](auto kind, int64_t line, int64_t start, const Run<Number> run) {
      const auto walk = [run, channels = channels, ahead = lookahead_for(channels), from = values + start,
                         own = lines + 3 * line * channels]<class L>(L, int64_t channel, int64_t pixel,
                                                                     int64_t end) FOVEA_INLINE {
        const auto centre = L::load(own + channel);
        const auto scale = L::load(own + channels + channel);
        const auto shift = L::load(own + 2 * channels + channel);
        for (; pixel < end; ++pixel) {
          const Number* at = from + pixel * channels + channel;
          __builtin_prefetch(at + ahead);
          L::store(run.values + pixel * run.pitch + channel,
                   Curve<L>::value((L::load(at) - centre) * scale + shift, decltype(kind)::value));
        }
      };
      for_each_strip_of<Number>(run.pixels, channels, walk);
    });
  }

  /// `from` has the gradient of what `read` gives.
  void write_gradient(int64_t first, const Run<Number>& from) const {
    for_each_line(first, from, [&](auto kind, int64_t line, int64_t start, const Run<Number> run) {
      if (lines_by_row[line] != line) lines_by_row[line] = line;  // a store each time would slow the other threads
      const auto walk = [run, channels = channels, ahead = lookahead_for(channels), raw = values + start,
                         to = value_gradient + start, own = lines + 3 * line * channels,
                         totals = sums + line * sums_pitch]<class L>(L, int64_t channel, int64_t pixel,
                                                                     int64_t end) FOVEA_INLINE {
        const auto centre = L::load(own + channel);
        const auto scale = L::load(own + channels + channel);
        const auto shift = L::load(own + 2 * channels + channel);
        auto plain = L::all(0);
        auto weighted = L::all(0);
        for (; pixel < end; ++pixel) {
          const int64_t at = pixel * channels + channel;
          __builtin_prefetch(to + at + ahead, 1);
          const auto centred = L::load(raw + at) - centre;
          const auto outer = L::load(run.values + pixel * run.pitch + channel);
          const auto inner = Curve<L>::times_slope(outer, centred * scale + shift, decltype(kind)::value);
          plain += inner;
          weighted += inner * centred;
          L::store(to + at, inner * scale);
        }
        L::store(totals + channel, L::load(totals + channel) + plain);
        L::store(totals + channels + channel, L::load(totals + channels + channel) + weighted);
      };
      for_each_strip_of<Number>(run.pixels, channels, walk);
    });
  }

 private:
  /// Calls `visit(activation, line, offset in the map, part of the run)` for the parts that have one line each.
  template <class Visit>
  void for_each_line(int64_t first, const Run<Number>& run, const Visit& visit) const {
    for (int64_t done = 0; done < run.pixels;) {
      const int64_t line = (first + done) / pixels_a_line;
      const int64_t count = std::min(run.pixels - done, (line + 1) * pixels_a_line - first - done);
      const Run<Number> part{.values = run.values + done * run.pitch, .pitch = run.pitch, .pixels = count};
      with_activation(activation, [&](auto kind) { visit(kind, line, (first + done) * channels, part); });
      done += count;
    }
  }
};

/// A convolution's side toward its output in the forward pass. It takes the moments as it writes.
template <class Number>
struct OutputSide {
  Number* values;
  int64_t channels;
  /// [3, channels], this part's: a rough mean, then the sums of the distances from it and of their squares. Plain
  /// squares would lose their precision far from zero.
  Number* sums;
  int64_t pixels_written = 0;

  void write(int64_t first, const Run<Number>& from) {
    if (pixels_written == 0) {
      for (int64_t pixel = 0; pixel < from.pixels; ++pixel) {
        for (int64_t channel = 0; channel < channels; ++channel)
          sums[channel] += from.values[pixel * from.pitch + channel] / static_cast<Number>(from.pixels);
      }
    }
    pixels_written += from.pixels;
    const auto walk = [from, channels = channels, ahead = lookahead_for(channels), to = values + first * channels,
                       totals = sums]<class L>(L, int64_t channel, int64_t pixel, int64_t end) FOVEA_INLINE {
      const auto centre = L::load(totals + channel);
      auto plain = L::all(0);
      auto squares = L::all(0);
      for (; pixel < end; ++pixel) {
        const auto value = L::load(from.values + pixel * from.pitch + channel);
        __builtin_prefetch(to + pixel * channels + channel + ahead, 1);
        L::store(to + pixel * channels + channel, value);
        plain += value - centre;
        squares += (value - centre) * (value - centre);
      }
      L::store(totals + channels + channel, L::load(totals + channels + channel) + plain);
      L::store(totals + 2 * channels + channel, L::load(totals + 2 * channels + channel) + squares);
    };
    for_each_strip_of<Number>(from.pixels, channels, walk);
  }
};

/// Its side toward the output in the backward pass. It adds what comes back through the moments as it reads.
template <class Number>
struct GradientSide {
  const Number* gradient;
  const Number* values;  ///< the output; null where the moments have no gradient
  const Number* line;  ///< [3, channels]: the mean, then what is added, and what is added for each unit above the mean
  int64_t channels;

  void read(int64_t first, const Run<Number>& to) const {
    const auto walk = [*this, to, ahead = lookahead_for(channels), start = first * channels]<class L>(
                          L, int64_t channel, int64_t pixel, int64_t end) FOVEA_INLINE {
      const auto mean = L::load(line + channel);
      const auto added = L::load(line + channels + channel);
      const auto slope = L::load(line + 2 * channels + channel);
      for (; pixel < end; ++pixel) {
        const int64_t at = start + pixel * channels + channel;
        __builtin_prefetch(gradient + at + ahead);
        auto sum = L::load(gradient + at);
        if (values != nullptr) {
          __builtin_prefetch(values + at + ahead);
          sum += added + (L::load(values + at) - mean) * slope;
        }
        L::store(to.values + pixel * to.pitch + channel, sum);
      }
    };
    for_each_strip_of<Number>(to.pixels, channels, walk);
  }
};

}  // namespace fovea::cpu
