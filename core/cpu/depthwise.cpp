#include <torch/csrc/autograd/custom_function.h>

#include <fovea/core/cpu/depthwise.h>
#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/cpu/lanes.h>
#include <fovea/core/device/run_kernel.h>

namespace fovea::cpu {

namespace {

/// The geometry of one convolution with a kernel of `Side` x `Side`.
template <class Number, int Side>
struct Windows {
  static constexpr int taps = Side * Side;
  int64_t images, channels, height, width, stride;

  int64_t output_height() const { return (height - 1) / stride + 1; }
  int64_t output_width() const { return (width - 1) / stride + 1; }

  /// Calls `visit(lanes, image, row, channel)` for each output row. A thread takes whole images of whole channels.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    const int64_t block = images % at::get_num_threads() == 0 ? channels : 32;
    const int64_t blocks = (channels + block - 1) / block;
    const int64_t rows = output_height();
    on_torch_threads(images * blocks, [&](int64_t begin, int64_t end) {
      vectorized<Number>([&]<class Widest>(Widest) FOVEA_INLINE {
        const Visit own = visit;  // a copy, which no store can alias
        for (int64_t task = begin; task < end; ++task) {
          const int64_t first = task % blocks * block;
          for (int64_t row = 0; row < rows; ++row) {
            for_each_group<Widest, Number>(first, std::min(first + block, channels),
                                           [&](auto lanes, int64_t channel)
                                               FOVEA_INLINE { own(lanes, task / blocks, row, channel); });
          }
        }
      });
    });
  }

  /// For each pixel of an output row, calls `pixel(output offset, each_tap)`, where `each_tap(visit)` calls
  /// `visit(tap, input offset)` for the taps inside the input.
  template <class Pixel>
  FOVEA_INLINE void walk(int64_t image, int64_t row, int64_t channel, const Pixel& pixel) const {
    const int64_t columns = output_width();
    const int64_t top = row * stride - Side / 2;
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t left = column * stride - Side / 2;
      const int64_t corner = ((image * height + top) * width + left) * channels + channel;
      const bool is_inside = left >= 0 && left + Side <= width;
      pixel(((image * output_height() + row) * columns + column) * channels + channel,
            [&](const auto& visit) FOVEA_INLINE {
#pragma GCC unroll 5
              for (int y = 0; y < Side; ++y) {
                if (top + y < 0 || top + y >= height) continue;
                const int64_t start = corner + y * width * channels;
                if (is_inside) {
#pragma GCC unroll 5
                  for (int x = 0; x < Side; ++x) visit(y * Side + x, start + x * channels);
                } else {
#pragma GCC unroll 5
                  for (int x = 0; x < Side; ++x) {
                    if (left + x >= 0 && left + x < width) visit(y * Side + x, start + x * channels);
                  }
                }
              }
            });
    }
  }

  /// `from` is [taps, channels].
  template <class L>
  FOVEA_INLINE std::array<typename L::Vector, taps> load_taps(const Number* from) const {
    std::array<typename L::Vector, taps> vectors;
#pragma GCC unroll 25
    for (int tap = 0; tap < taps; ++tap) vectors[tap] = L::load(from + tap * channels);
    return vectors;
  }

  void convolve(const Number* input, const Number* weights, const Number* bias, Number* output) const {
    for_each_row([=, *this]<class L>(L, int64_t image, int64_t row, int64_t channel) FOVEA_INLINE {
      const auto own = this->template load_taps<L>(weights + channel);
      const auto start = bias != nullptr ? L::load(bias + channel) : L::all(0);
      this->walk(image, row, channel, [&](int64_t to, const auto& each_tap) FOVEA_INLINE {
        std::array sums{start, L::all(0)};  // two chains hide each other's latency
        each_tap([&](int tap, int64_t from) FOVEA_INLINE { sums[tap % 2] += own[tap] * L::load(input + from); });
        L::store(output + to, sums[0] + sums[1]);
      });
    });
  }

  /// Adds each output's gradient to the inputs that it read.
  void scatter(const Number* gradient, const Number* weights, Number* by_input) const {
    for_each_row([=, *this]<class L>(L, int64_t image, int64_t row, int64_t channel) FOVEA_INLINE {
      const auto own = this->template load_taps<L>(weights + channel);
      this->walk(image, row, channel, [&](int64_t from, const auto& each_tap) FOVEA_INLINE {
        const auto value = L::load(gradient + from);
        each_tap([&](int tap, int64_t to)
                     FOVEA_INLINE { L::store(by_input + to, L::load(by_input + to) + own[tap] * value); });
      });
    });
  }

  /// Adds to `by_image`, [images, taps + 1, channels], whose last row is the bias's.
  void correlate(const Number* gradient, const Number* input, Number* by_image) const {
    for_each_row([=, *this]<class L>(L, int64_t image, int64_t row, int64_t channel) FOVEA_INLINE {
      Number* totals = by_image + image * (taps + 1) * channels + channel;
      std::array<typename L::Vector, taps + 1> sums{};
      this->walk(image, row, channel, [&](int64_t at, const auto& each_tap) FOVEA_INLINE {
        const auto value = L::load(gradient + at);
        sums[taps] += value;
        each_tap([&](int tap, int64_t from) FOVEA_INLINE { sums[tap] += value * L::load(input + from); });
      });
#pragma GCC unroll 26
      for (int tap = 0; tap <= taps; ++tap)
        L::store(totals + tap * channels, L::load(totals + tap * channels) + sums[tap]);
    });
  }
};

template <class Work>
void with_windows(const at::Tensor& map, int64_t side, int64_t stride, const Work& work) {
  AT_DISPATCH_FLOATING_TYPES(map.scalar_type(), "depthwise", [&] {
    const auto values = [](const at::Tensor& tensor) { return values_or_null<scalar_t>(tensor); };
    if (side == 3)
      return work(Windows<scalar_t, 3>{map.size(0), map.size(1), map.size(2), map.size(3), stride}, values);
    work(Windows<scalar_t, 5>{map.size(0), map.size(1), map.size(2), map.size(3), stride}, values);
  });
}

/// [taps, channels].
at::Tensor by_tap(const at::Tensor& weight) { return weight.flatten(1).t().contiguous(); }

struct DepthwiseFunction : torch::autograd::Function<DepthwiseFunction> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& map, const at::Tensor& weight,
                            const std::optional<at::Tensor>& bias, int64_t stride) {
    context->save_for_backward({map, weight});
    context->saved_data = {{"stride", stride}, {"has_bias", bias.has_value()}};
    at::Tensor output;
    with_windows(map, weight.size(2), stride, [&](const auto& windows, const auto& values) {
      output = empty_map({map.size(0), map.size(1), windows.output_height(), windows.output_width()}, map);
      windows.convolve(values(map), values(by_tap(weight)), values(bias.value_or(at::Tensor())), values(output));
    });
    return output;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    const auto kept = context->get_saved_variables();
    const at::Tensor& map = kept[0];
    const at::Tensor& weight = kept[1];
    const at::Tensor gradient = dense(gradients[0]);
    torch::autograd::variable_list by_input(4);
    with_windows(
        map, weight.size(2), context->saved_data["stride"].toInt(), [&](const auto& windows, const auto& values) {
          if (context->needs_input_grad(0)) {
            by_input[0] = empty_map(map.sizes(), map);
            if (windows.stride == 1) {
              windows.convolve(values(gradient), values(by_tap(weight).flip(0)), nullptr, values(by_input[0]));
            } else {
              windows.scatter(values(gradient), values(by_tap(weight)), values(by_input[0].zero_()));
            }
          }
          const at::Tensor by_image = at::zeros({map.size(0), windows.taps + 1, map.size(1)}, gradient.options());
          windows.correlate(values(gradient), values(map), values(by_image));
          const at::Tensor sums = by_image.sum(0);
          by_input[1] = sums.narrow(0, 0, windows.taps).t().reshape(weight.sizes());
          if (context->saved_data["has_bias"].toBool()) by_input[2] = sums[windows.taps].clone();
        });
    return by_input;
  }
};

}  // namespace

bool suits_depthwise(const at::Tensor& map, const at::Tensor& weight) {
  return weight.size(0) == map.size(1) && weight.size(1) == 1 && weight.size(2) == weight.size(3) &&
         (weight.size(2) == 3 || weight.size(2) == 5);
}

at::Tensor depthwise(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias, int64_t stride) {
  return DepthwiseFunction::apply(map, weight, bias.defined() ? std::optional(bias) : std::nullopt, stride);
}

}  // namespace fovea::cpu
