#include <fovea/core/cpu/chained_convolution.h>
#include <fovea/core/cpu/pointwise.h>
#include <fovea/core/cpu/small_product.h>

namespace fovea::cpu {

namespace {

/// A product's rows and columns come in eights. What lies past a run's pixels or channels is worked out and never read.
int64_t in_eights(int64_t count) { return (count + 7) / 8 * 8; }

/// It also spreads a column over all cache sets.
int64_t pitch_for(int64_t channels) {
  const int64_t columns = in_eights(channels);
  return columns % 32 == 0 && columns > 32 ? columns + 16 : columns;
}

/// `matrix` in the corner of one with `rows` rows and a pitch of its own.
at::Tensor pitched(const at::Tensor& matrix, int64_t rows) {
  const int64_t pitch = pitch_for(matrix.size(1));
  if (pitch == matrix.size(1) && rows == matrix.size(0)) return matrix.contiguous();
  at::Tensor wider = at::zeros({rows, pitch}, matrix.options());
  wider.narrow(0, 0, matrix.size(0)).narrow(1, 0, matrix.size(1)).copy_(matrix);
  return wider;
}

class PointwiseKernel : public ChainedKernel {
 public:
  PointwiseKernel(const at::Tensor& map, int64_t out, bool has_bias)
      : sizes_{map.size(0), out, map.size(2), map.size(3)},
        in_(map.size(1)),
        out_(out),
        pixels_(map.numel() / in_),
        run_(std::clamp<int64_t>(16384 / (in_ + out_) / 24 * 24, 96, 192)),
        has_bias_(has_bias) {}

  std::array<int64_t, 4> output_sizes() const override { return sizes_; }

  /// [in, out], and then a row with any bias.
  at::Tensor forward_filters(const at::Tensor& weight, const at::Tensor& bias) const override {
    at::Tensor filters = pitched(weight.flatten(1).t(), in_ + (has_bias_ ? 1 : 0));
    if (has_bias_) filters[in_].narrow(0, 0, out_).copy_(bias);
    return filters;
  }
  at::Tensor backward_filters(const at::Tensor& weight) const override {
    return pitched(weight.flatten(1), in_eights(out_));
  }
  at::Tensor as_weight(const at::Tensor& filters) const override {
    return filters.narrow(0, 0, out_).narrow(1, 0, in_).reshape({out_, in_, 1, 1});
  }
  void forward(ForwardShare<float>& share) const override { convolve(share); }
  void forward(ForwardShare<double>& share) const override { convolve(share); }
  void backward(const BackwardShare<float>& share) const override { differentiate(share); }
  void backward(const BackwardShare<double>& share) const override { differentiate(share); }

 private:
  /// Calls `visit(first pixel, input run, output run)` for the runs of one part, which are about equally long.
  template <class Number, class Visit>
  void for_each_run(int64_t part, int64_t parts, const Visit& visit) const {
    const int64_t begin = pixels_ * part / parts;
    const int64_t end = pixels_ * (part + 1) / parts;
    if (begin == end) return;
    const int64_t runs = (end - begin + run_ - 1) / run_;
    const int64_t length = in_eights((end - begin + runs - 1) / runs);
    Scratch<Number> inputs(length * pitch_for(in_));
    Scratch<Number> outputs(length * pitch_for(out_));
    for (int64_t first = begin; first < end; first += length) {
      const int64_t count = std::min(length, end - first);
      visit(first, Run<Number>{.values = inputs.data(), .pitch = pitch_for(in_), .pixels = count},
            Run<Number>{.values = outputs.data(), .pitch = pitch_for(out_), .pixels = count});
    }
  }

  template <class Number>
  static SmallProduct<Number, false> times_filters(const Run<Number>& from, int64_t depth, const Number* filters,
                                                   const Run<Number>& to, int64_t columns, bool adds) {
    return {.left = from.values,
            .left_pitch = from.pitch,
            .right = filters,
            .right_pitch = to.pitch,
            .product = to.values,
            .product_pitch = to.pitch,
            .rows = in_eights(from.pixels),
            .depth = depth,
            .columns = in_eights(columns),
            .adds = adds};
  }

  /// Adds `count` pixels from `first` on, as far as `map` has them.
  template <class Number>
  void expect(Upcoming& upcoming, const Number* map, int64_t channels, int64_t first, int64_t count) const {
    if (map != nullptr) upcoming.add(map + first * channels, std::min(count, pixels_ - first) * channels);
  }

  template <class Number>
  void convolve(ForwardShare<Number>& share) const {
    for_each_run<Number>(
        share.part, share.parts, [&](int64_t first, const Run<Number>& input, const Run<Number>& output) {
          Upcoming upcoming;
          expect(upcoming, share.input.values, in_, first + input.pixels, input.pixels);
          expect(upcoming, share.output.values, out_, first, input.pixels);
          share.input.read(first, input);
          for (int64_t pixel = 0; has_bias_ && pixel < output.pixels; ++pixel)
            std::copy_n(share.filters + in_ * output.pitch, out_, output.values + pixel * output.pitch);
          times_filters(input, in_, share.filters, output, out_, has_bias_).run(upcoming);
          share.output.write(first, output);
        });
  }

  template <class Number>
  void differentiate(const BackwardShare<Number>& share) const {
    for_each_run<Number>(share.part, share.parts,
                         [&](int64_t first, const Run<Number>& input, const Run<Number>& gradient) {
                           const int64_t count = input.pixels;
                           Upcoming upcoming;
                           expect(upcoming, share.input.values, in_, first + count, count);
                           expect(upcoming, share.output.values, out_, first + count, count);
                           expect(upcoming, share.output.gradient, out_, first + count, count);
                           expect(upcoming, share.input.value_gradient, in_, first, count);
                           share.output.read(first, gradient);
                           if (share.filter_gradient != nullptr) {
                             share.input.read(first, input);
                             const SmallProduct<Number, true> product{.left = gradient.values,
                                                                      .left_pitch = gradient.pitch,
                                                                      .right = input.values,
                                                                      .right_pitch = input.pitch,
                                                                      .product = share.filter_gradient,
                                                                      .product_pitch = input.pitch,
                                                                      .rows = in_eights(out_),
                                                                      .depth = count,
                                                                      .columns = in_eights(in_),
                                                                      .adds = true};
                             product.run(upcoming);
                           }
                           if (share.input.value_gradient == nullptr) return;
                           times_filters(gradient, out_, share.filters, input, in_, /*adds=*/false).run(upcoming);
                           share.input.write_gradient(first, input);
                         });
  }

  std::array<int64_t, 4> sizes_;
  int64_t in_, out_, pixels_;
  int64_t run_;  ///< the most pixels at a time
  bool has_bias_;
};

}  // namespace

bool suits_pointwise(const at::Tensor& map, const at::Tensor& weight) {
  return weight.size(1) == map.size(1) && weight.size(2) == 1 && weight.size(3) == 1;
}

Convolved pointwise(const PendingMap& input, const at::Tensor& weight, const at::Tensor& bias, bool takes_moments) {
  const auto kernel = std::make_shared<PointwiseKernel>(input.values, weight.size(0), bias.defined());
  return convolve_chained(kernel, input, weight, bias, takes_moments);
}

}  // namespace fovea::cpu
