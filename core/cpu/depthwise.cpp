#include <fovea/core/cpu/chained_convolution.h>
#include <fovea/core/cpu/depthwise.h>

namespace fovea::cpu {

namespace {

/// Pixels of a row that share each load of a weight.
constexpr int pixels_at_once = 4;

int64_t in_whole_steps(int64_t pixels, int64_t step) { return (pixels + step - 1) / step * step; }

/// The last few rows of a map that a thread has read, with zeros on both sides, so that no loop tests for an edge.
template <class Number, int Rows>
class RowRing {
 public:
  RowRing(int64_t height, int64_t width, int64_t channels, int64_t margin)
      : height_(height),
        width_(width),
        channels_(channels),
        margin_(margin),
        row_pitch_(in_whole_steps((width + 2 * margin + 2 * pixels_at_once) * channels, 16) + 16),
        memory_(Rows * row_pitch_) {
    held_.fill(-1);
  }

  /// Its first pixel, after `side.read` has filled it if need be. Null outside the image.
  template <class Side>
  const Number* row(const Side& side, int64_t image, int64_t y) {
    if (y < 0 || y >= height_) return nullptr;
    Number* values = memory_.data() + y % Rows * row_pitch_ + margin_ * channels_;
    const int64_t number = image * height_ + y;
    if (std::exchange(held_[y % Rows], number) != number)
      side.read(number * width_, {.values = values, .pitch = channels_, .pixels = width_});
    return values;
  }

 private:
  int64_t height_, width_, channels_, margin_, row_pitch_;
  Scratch<Number> memory_;
  std::array<int64_t, Rows> held_{};
};

template <int Side, int Stride>
class DepthwiseKernel : public ChainedKernel {
 public:
  explicit DepthwiseKernel(const at::Tensor& map)
      : images_(map.size(0)),
        channels_(map.size(1)),
        height_(map.size(2)),
        width_(map.size(3)),
        output_height_((height_ - 1) / Stride + 1),
        output_width_((width_ - 1) / Stride + 1) {}

  std::array<int64_t, 4> output_sizes() const override { return {images_, channels_, output_height_, output_width_}; }

  /// [taps + 1, channels], with the bias last.
  at::Tensor forward_filters(const at::Tensor& weight, const at::Tensor& bias) const override {
    return at::cat({weight.flatten(1).t(),
                    bias.defined() ? bias.unsqueeze(0) : at::zeros({1, channels_}, weight.options())})
        .contiguous();
  }
  at::Tensor backward_filters(const at::Tensor& weight) const override { return weight.flatten(1).t().contiguous(); }
  at::Tensor as_weight(const at::Tensor& filters) const override {
    return filters.t().reshape({channels_, 1, Side, Side});
  }
  void forward(ForwardShare<float>& share) const override { convolve(share); }
  void forward(ForwardShare<double>& share) const override { convolve(share); }
  void backward(const BackwardShare<float>& share) const override { differentiate(share); }
  void backward(const BackwardShare<double>& share) const override { differentiate(share); }

 private:
  static constexpr int reach = Side / 2;
  static constexpr int taps = Side * Side;

  template <class Number>
  using Rows = std::array<const Number*, Side>;

  /// Calls `visit(lanes, first pixel, channel)` along a row, in the order of its memory.
  template <class Number, class Visit>
  void for_each_step(int64_t width, int64_t step, const Visit& visit) const {
    vectorized<Number>([&, channels = channels_]<class Widest>(Widest) FOVEA_INLINE {
      const Visit own = visit;  // a copy, which no store can alias
      for (int64_t x = 0; x < width; x += step)
        for_each_group<Widest, Number>(0, channels,
                                       [&](auto lanes, int64_t channel) FOVEA_INLINE { own(lanes, x, channel); });
    });
  }

  template <class Number>
  void convolve(ForwardShare<Number>& share) const {
    RowRing<Number, Side> ring(height_, width_, channels_, reach);
    Scratch<Number> results(in_whole_steps(output_width_, pixels_at_once) * channels_);
    const int64_t all_rows = images_ * output_height_;
    for (int64_t row = all_rows * share.part / share.parts; row < all_rows * (share.part + 1) / share.parts; ++row) {
      Rows<Number> rows;
      for (int y = 0; y < Side; ++y)
        rows[y] = ring.row(share.input, row / output_height_, row % output_height_ * Stride + y - reach);
      filter_row(rows, share.filters, results.data());
      share.output.write(row * output_width_, {.values = results.data(), .pitch = channels_, .pixels = output_width_});
    }
  }

  template <class Number>
  void filter_row(const Rows<Number>& rows, const Number* filters, Number* results) const {
    const auto step = [=, channels = channels_]<class L>(L, int64_t first, int64_t channel) FOVEA_INLINE {
      std::array<typename L::Vector, pixels_at_once> sums;
      sums.fill(L::load(filters + taps * channels + channel));
      for (int y = 0; y < Side; ++y) {
        if (rows[y] == nullptr) continue;
        const Number* window = rows[y] + (first * Stride - reach) * channels + channel;
        const Number* weights = filters + y * Side * channels + channel;
#pragma GCC unroll 28
        for (int index = 0; index < Side * pixels_at_once; ++index) {
          const int x = index / pixels_at_once;
          const int pixel = index % pixels_at_once;
          sums[pixel] += L::load(weights + x * channels) * L::load(window + (pixel * Stride + x) * channels);
        }
      }
#pragma GCC unroll 4
      for (int pixel = 0; pixel < pixels_at_once; ++pixel)
        L::store(results + (first + pixel) * channels + channel, sums[pixel]);
    };
    for_each_step<Number>(output_width_, pixels_at_once, step);
  }

  /// An input pixel meets the same outputs in both gradients, its own and the filters', so one walk serves both.
  template <class Number>
  void differentiate(const BackwardShare<Number>& share) const {
    constexpr int64_t pixels_a_sum = 4096;  // short sums keep their precision
    RowRing<Number, Side> ring(output_height_, output_width_, channels_, reach);
    const int64_t row_length = in_whole_steps(width_, Stride * pixels_at_once) * channels_;
    Scratch<Number> inputs(row_length);
    Scratch<Number> of_inputs(row_length);
    Scratch<Number> of_filters(taps * channels_);
    const int64_t end = images_ * height_ * (share.part + 1) / share.parts;
    int64_t summed = 0;
    for (int64_t row = images_ * height_ * share.part / share.parts; row < end; ++row) {
      Rows<Number> rows;
      for (int y = Side - 1; y >= 0; --y) {
        const int64_t shifted = row % height_ + reach - y;
        rows[y] = shifted % Stride == 0 ? ring.row(share.output, row / height_, shifted / Stride) : nullptr;
      }
      share.input.read(row * width_, {.values = inputs.data(), .pitch = channels_, .pixels = width_});
      differentiate_row<Number>(rows, share.filters, inputs.data(), of_inputs.data(), of_filters.data());
      if (share.input.value_gradient != nullptr)
        share.input.write_gradient(row * width_, {.values = of_inputs.data(), .pitch = channels_, .pixels = width_});
      summed += width_;
      if (share.filter_gradient == nullptr || (summed < pixels_a_sum && row + 1 < end)) continue;
      for (int64_t index = 0; index < taps * channels_; ++index)
        share.filter_gradient[index] += std::exchange(of_filters.data()[index], 0);
      summed = 0;
    }
  }

  /// `rows` has the output's gradient for each row of the kernel. At a stride of 2, odd and even pixels meet different
  /// columns of it, and so take turns.
  template <class Number>
  void differentiate_row(const Rows<Number>& rows, const Number* filters, const Number* inputs, Number* of_inputs,
                         Number* of_filters) const {
    const auto step = [=, channels = channels_]<class L>(L, int64_t first, int64_t channel) FOVEA_INLINE {
#pragma GCC unroll 2
      for (int turn = 0; turn < Stride; ++turn) {
        const int64_t start = (first + turn) * channels + channel;
        std::array<typename L::Vector, pixels_at_once> values;
        std::array<typename L::Vector, pixels_at_once> sums{};
#pragma GCC unroll 4
        for (int pixel = 0; pixel < pixels_at_once; ++pixel)
          values[pixel] = L::load(inputs + start + pixel * Stride * channels);
        for (int y = 0; y < Side; ++y) {
          if (rows[y] == nullptr) continue;
          const Number* window = rows[y] + first / Stride * channels + channel;
#pragma GCC unroll 7
          for (int x = 0; x < Side; ++x) {
            if ((turn + reach - x) % Stride != 0) continue;
            const int64_t tap = (y * Side + x) * channels + channel;
            const auto weight = L::load(filters + tap);
            auto of_weight = L::load(of_filters + tap);
#pragma GCC unroll 4
            for (int pixel = 0; pixel < pixels_at_once; ++pixel) {
              const auto outer = L::load(window + (pixel + (turn + reach - x) / Stride) * channels);
              sums[pixel] += weight * outer;
              of_weight += values[pixel] * outer;
            }
            L::store(of_filters + tap, of_weight);
          }
        }
#pragma GCC unroll 4
        for (int pixel = 0; pixel < pixels_at_once; ++pixel)
          L::store(of_inputs + start + pixel * Stride * channels, sums[pixel]);
      }
    };
    for_each_step<Number>(width_, Stride * pixels_at_once, step);
  }

  int64_t images_, channels_, height_, width_, output_height_, output_width_;
};

template <int Side>
std::shared_ptr<ChainedKernel> depthwise_kernel(const at::Tensor& map, int64_t stride) {
  if (stride == 1) return std::make_shared<DepthwiseKernel<Side, 1>>(map);
  return std::make_shared<DepthwiseKernel<Side, 2>>(map);
}

}  // namespace

bool suits_depthwise(const at::Tensor& map, const at::Tensor& weight, int64_t stride) {
  const int64_t side = weight.size(2);
  return weight.size(0) == map.size(1) && weight.size(1) == 1 && weight.size(2) == weight.size(3) &&
         (side == 3 || side == 5 ? stride <= 2 : side == 7 && stride == 1);
}

Convolved depthwise(const PendingMap& input, const at::Tensor& weight, const at::Tensor& bias, int64_t stride,
                    bool takes_moments) {
  const int64_t side = weight.size(2);
  const auto kernel = side == 3   ? depthwise_kernel<3>(input.values, stride)
                      : side == 5 ? depthwise_kernel<5>(input.values, stride)
                                  : std::make_shared<DepthwiseKernel<7, 1>>(input.values);
  return convolve_chained(kernel, input, weight, bias, takes_moments);
}

}  // namespace fovea::cpu
