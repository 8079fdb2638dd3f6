#include <torch/csrc/autograd/custom_function.h>

#include <fovea/core/cpu/eligibility.h>
#include <fovea/core/cpu/winograd.h>
#include <fovea/core/cpu/winograd_transforms.h>
#include <fovea/core/device/torch_threads.h>
#include <fovea/core/fused/fused_kernel.h>

namespace fovea::cpu {

namespace {

constexpr int64_t points = 36;
constexpr int64_t panel = 64;     // channels that lie side by side in a transformed matrix
constexpr int64_t tile_rows = 4;  // of a product that are held in registers

/// A matrix for each point, as [point][channel / panel][row][panel], so that products read panels without gaps.
template <class Number>
struct Matrices {
  Matrices(int64_t row_count, int64_t channels)
      : rows(row_count),
        point_stride(rows * channels + 16),  // off the powers of two, which would share cache sets
        memory(at::empty({points * point_stride}, c10::CppTypeToScalarType<Number>::value)),
        values(memory.data_ptr<Number>()) {}

  FOVEA_INLINE Number* at(int64_t point, int64_t row, int64_t channel) const {
    return values + point * point_stride + (channel / panel * rows + row) * panel + channel % panel;
  }

  int64_t rows;
  int64_t point_stride;
  at::Tensor memory;
  Number* values;
};

/// product[rows][panel] (+)= left[rows][depth] * right[depth][panel], where `left` has the given strides.
/// It fetches the `depth` rows at `upcoming` into the cache meanwhile.
template <class L, int64_t RowStride, int64_t DepthStride, class Number>
FOVEA_INLINE inline void multiply(const Number* left, const Number* right, Number* product, int64_t rows, int64_t depth,
                                  bool adds, const Number* upcoming) {
  constexpr int64_t across = L::count == 16 ? 4 : 2;
  const Number* last_upcoming = upcoming + depth * panel - 16;
  for (int64_t column = 0; column < panel; column += across * L::count) {
    for (int64_t row = 0; row < rows; row += tile_rows) {
      std::array<typename L::Vector, tile_rows * across> sums{};
      for (int64_t step = 0; step < depth; step += 2) {
        __builtin_prefetch(upcoming = std::min(upcoming + 16, last_upcoming), 0, 2);
#pragma GCC unroll 2
        for (int64_t inner = step; inner < step + 2; ++inner) {
#pragma GCC unroll 16
          for (int64_t index = 0; index < tile_rows * across; ++index)
            sums[index] += left[(row + index / across) * RowStride + inner * DepthStride] *
                           L::load(right + inner * panel + column + index % across * L::count);
        }
      }
#pragma GCC unroll 16
      for (int64_t index = 0; index < tile_rows * across; ++index) {
        Number* to = product + (row + index / across) * panel + column + index % across * L::count;
        L::store(to, adds ? L::load(to) + sums[index] : sums[index]);
      }
    }
  }
}

/// A map as 4 x 4 tiles, counted through its images.
template <class Number>
struct Tiles {
  explicit Tiles(const at::Tensor& map)
      : values(map.data_ptr<Number>()),
        channels(map.size(1)),
        height(map.size(2)),
        width(map.size(3)),
        down((height + 3) / 4),
        across((width + 3) / 4),
        count(map.size(0) * down * across) {}

  /// The tile's square of `Side` pixels, which starts `margin` before it. Those outside the map are at `outside`.
  template <int64_t Side>
  FOVEA_INLINE std::array<Number*, Side * Side> pixels(int64_t tile, int64_t margin, Number* outside) const {
    const int64_t image = tile / (down * across);
    const int64_t top = tile / across % down * 4 - margin;
    const int64_t left = tile % across * 4 - margin;
    std::array<Number*, Side * Side> found;
    for (int64_t y = top, index = 0; y < top + Side; ++y) {
      for (int64_t x = left; x < left + Side; ++x)
        found[index++] = tile < count && y >= 0 && y < height && x >= 0 && x < width
                             ? values + ((image * height + y) * width + x) * channels
                             : outside;
    }
    return found;
  }

  /// Transforms `rows` tiles from `first` on into `matrices`. `zeros` has a pixel's length.
  template <class L, size_t Side, auto Transform>
  FOVEA_INLINE void transform(int64_t first, int64_t rows, Number* zeros, const Matrices<Number>& matrices) const {
    const int64_t stride = matrices.point_stride;
    for (int64_t row = 0; row < rows; ++row) {
      const auto from = pixels<Side>(first + row, Side == 6 ? 1 : 0, zeros);
      for (int64_t channel = 0; channel < channels; channel += L::count) {
        Number* to = matrices.at(0, row, channel);
        winograd::Transforms<Number, typename L::Vector>::template both_ways<Side, 6, Transform>(
            [&](int64_t y, int64_t x) FOVEA_INLINE { return L::load(from[y * Side + x] + channel); },
            [&](int64_t y, int64_t x, auto value) FOVEA_INLINE { L::store(to + (y * 6 + x) * stride, value); });
      }
    }
  }

  Number* values;
  int64_t channels, height, width, down, across, count;
};

/// How the threads share the tiles: in runs of `rows`, few enough to stay in the cache but enough to repay reading the
/// filters.
struct Shares {
  Shares(int64_t tiles, int64_t in, int64_t out) : parts(at::get_num_threads()) {
    const auto divided = [](int64_t count, int64_t by) { return (count + by - 1) / by; };
    runs = divided(tiles, parts * (in + out <= 128 ? 32 : in + out <= 256 ? 48 : 96));
    rows = divided(tiles, parts * runs * tile_rows) * tile_rows;
  }

  int64_t parts;
  int64_t runs;  ///< of each part
  int64_t rows;
};

/// `weight` is [out, in, 3, 3] with any strides. With `flips`, it is turned by half a circle.
template <class Number>
Matrices<Number> transformed_filters(const at::Tensor& weight, bool flips) {
  const int64_t in = weight.size(1);
  const Matrices<Number> filters(in, weight.size(0));
  const Number* values = weight.data_ptr<Number>();
  const std::array strides{weight.stride(0), weight.stride(1), weight.stride(2), weight.stride(3)};
  on_torch_threads(weight.size(0) / panel * in, [&](int64_t begin, int64_t end) {
    vectorized<Number>([&]<class L>(L) FOVEA_INLINE {
      using Transforms = winograd::Transforms<Number, typename L::Vector>;
      std::array<Number, 9 * panel> taps;
      for (int64_t task = begin; task < end; ++task) {
        for (int64_t tap = 0; tap < 9; ++tap) {
          const Number* from = values + task / in * panel * strides[0] + task % in * strides[1] + tap / 3 * strides[2] +
                               tap % 3 * strides[3];
          Number* to = &taps[(flips ? 8 - tap : tap) * panel];
          for (int64_t out = 0; out < panel; ++out) to[out] = from[out * strides[0]];
        }
        for (int64_t out = 0; out < panel; out += L::count) {
          Number* to = filters.at(0, task % in, task / in * panel + out);
          Transforms::template both_ways<3, 6, Transforms::of_filter>(
              [&](int64_t y, int64_t x) FOVEA_INLINE { return L::load(&taps[(y * 3 + x) * panel + out]); },
              [&, stride = filters.point_stride](int64_t y, int64_t x, auto value)
                  FOVEA_INLINE { L::store(to + (y * 6 + x) * stride, value); });
        }
      }
    });
  });
  return filters;
}

template <class Number>
at::Tensor convolve_tiles(const at::Tensor& map, const at::Tensor& weight, bool flips, const Number* bias) {
  at::Tensor result = empty_map({map.size(0), weight.size(0), map.size(2), map.size(3)}, map);
  const Tiles<Number> input(map);
  const Tiles<Number> output(result);
  const Matrices<Number> filters = transformed_filters<Number>(weight, flips);
  const Shares shares(input.count, input.channels, output.channels);
  // Threads only borrow their memory, so that it all comes from the caller's heap.
  std::vector<std::array<Matrices<Number>, 2>> rooms;
  while (std::ssize(rooms) < shares.parts)
    rooms.push_back({Matrices<Number>(shares.rows, input.channels), Matrices<Number>(shares.rows, output.channels)});
  on_torch_threads(shares.parts, [&](int64_t begin, int64_t end) {
    std::vector<Number> zeros(input.channels);
    std::vector<Number> discarded(output.channels);
    vectorized<Number>([&]<class L>(L) FOVEA_INLINE {
      using Transforms = winograd::Transforms<Number, typename L::Vector>;
      const Matrices<Number>& tiles = rooms[begin][0];
      const Matrices<Number>& products = rooms[begin][1];
      for (int64_t first = begin * shares.runs * shares.rows;
           first < std::min(end * shares.runs * shares.rows, input.count); first += shares.rows) {
        input.template transform<L, 6, Transforms::of_input>(first, shares.rows, zeros.data(), tiles);
        for (int64_t point = 0; point < points; ++point) {
          for (int64_t out = 0; out < output.channels; out += panel) {
            for (int64_t in = 0; in < input.channels; in += panel) {
              const Number* right = filters.at(point, in, out);
              multiply<L, panel, 1>(tiles.at(point, 0, in), right, products.at(point, 0, out), shares.rows, panel,
                                    in > 0, point + 1 < points ? right + panel * panel : right);
            }
          }
        }
        for (int64_t row = 0; row < shares.rows; ++row) {
          const auto to = output.template pixels<4>(first + row, 0, discarded.data());
          for (int64_t out = 0; out < output.channels; out += L::count) {
            const auto offset = bias != nullptr ? L::load(bias + out) : L::all(0);
            const Number* from = products.at(0, row, out);
            Transforms::template both_ways<6, 4, Transforms::to_output>(
                [&](int64_t y, int64_t x) FOVEA_INLINE { return L::load(from + (y * 6 + x) * products.point_stride); },
                [&](int64_t y, int64_t x, auto value) FOVEA_INLINE { L::store(to[y * 4 + x] + out, value + offset); });
          }
        }
      }
    });
  });
  return result;
}

/// Each thread sums its tiles' products, and those sums are then added in a fixed order.
template <class Number>
at::Tensor filter_gradient(const at::Tensor& map, const at::Tensor& gradient) {
  const Tiles<Number> input(map);
  const Tiles<Number> output(gradient);
  const Shares shares(input.count, input.channels, output.channels);
  std::vector<std::array<Matrices<Number>, 3>> rooms;
  while (std::ssize(rooms) < shares.parts)
    rooms.push_back({Matrices<Number>(shares.rows, input.channels), Matrices<Number>(shares.rows, output.channels),
                     Matrices<Number>(output.channels, input.channels)});
  on_torch_threads(shares.parts, [&](int64_t begin, int64_t end) {
    std::vector<Number> zeros(std::max(input.channels, output.channels));
    vectorized<Number>([&]<class L>(L) FOVEA_INLINE {
      using Transforms = winograd::Transforms<Number, typename L::Vector>;
      for (int64_t run = begin * shares.runs; run < end * shares.runs; ++run) {
        const auto& [tiles, gradients, sums] = rooms[run / shares.runs];
        input.template transform<L, 6, Transforms::of_input>(run * shares.rows, shares.rows, zeros.data(), tiles);
        output.template transform<L, 4, Transforms::of_gradient>(run * shares.rows, shares.rows, zeros.data(),
                                                                 gradients);
        for (int64_t point = 0; point < points; ++point) {
          for (int64_t in = 0; in < input.channels; in += panel) {
            for (int64_t out = 0; out < output.channels; out += panel) {
              Number* product = sums.at(point, out, in);
              multiply<L, 1, panel>(gradients.at(point, 0, out), tiles.at(point, 0, in), product, panel, shares.rows,
                                    run % shares.runs > 0, point + 1 < points ? product + panel * panel : tiles.values);
            }
          }
        }
      }
    });
  });

  at::Tensor result = empty_map({output.channels, input.channels, 3, 3}, map);
  Number* filters = result.data_ptr<Number>();
  on_torch_threads(input.channels / panel * output.channels, [&](int64_t begin, int64_t end) {
    vectorized<Number>([&]<class L>(L) FOVEA_INLINE {
      using Transforms = winograd::Transforms<Number, typename L::Vector>;
      for (int64_t index = begin * panel; index < end * panel; index += L::count) {
        const int64_t out = index / panel % output.channels;
        const int64_t in = index / panel / output.channels * panel + index % panel;
        for (const auto& room : rooms) {
          const Number* from = room[2].at(0, out, in);
          Transforms::template both_ways<6, 3, Transforms::to_filter>(
              [&](int64_t y, int64_t x) FOVEA_INLINE { return L::load(from + (y * 6 + x) * room[2].point_stride); },
              [&](int64_t y, int64_t x, auto value) FOVEA_INLINE {
                Number* to = filters + (out * 9 + y * 3 + x) * input.channels + in;
                L::store(to, &room == rooms.data() ? value : L::load(to) + value);
              });
        }
      }
    });
  });
  return result;
}

struct WinogradFunction : torch::autograd::Function<WinogradFunction> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& map, const at::Tensor& weight,
                            const std::optional<at::Tensor>& bias) {
    context->save_for_backward({map, weight});
    context->saved_data = {{"has_bias", bias.has_value()}};
    return AT_DISPATCH_FLOATING_TYPES(map.scalar_type(), "winograd", [&] {
      return convolve_tiles<scalar_t>(map, weight, /*flips=*/false,
                                      values_or_null<scalar_t>(bias.value_or(at::Tensor())));
    });
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    fused::refuse_second_gradients();
    const auto kept = context->get_saved_variables();
    const at::Tensor gradient = dense(gradients[0]);
    torch::autograd::variable_list by_input(3);
    AT_DISPATCH_FLOATING_TYPES(gradient.scalar_type(), "winograd_backward", [&] {
      if (context->needs_input_grad(1)) by_input[1] = filter_gradient<scalar_t>(kept[0], gradient);
      if (context->needs_input_grad(0))
        by_input[0] = convolve_tiles<scalar_t>(gradient, kept[1].transpose(0, 1), /*flips=*/true, nullptr);
    });
    if (context->saved_data["has_bias"].toBool()) by_input[2] = gradient.sum({0, 2, 3});
    return by_input;
  }
};

}  // namespace

bool suits_winograd(const at::Tensor& map, const at::Tensor& weight) {
  if (weight.size(2) != 3 || weight.size(3) != 3 || weight.size(1) != map.size(1) || weight.size(0) % panel != 0 ||
      weight.size(1) % panel != 0)
    return false;
  const int64_t tiles = map.size(0) * ((map.size(2) + 3) / 4) * ((map.size(3) + 3) / 4);
  // With fewer tiles, or tiles that are mostly empty, transforming the filters costs more than it saves.
  return tiles >= 32 * at::get_num_threads() && map.numel() / map.size(1) >= 8 * tiles;
}

at::Tensor convolve_by_winograd(const at::Tensor& map, const at::Tensor& weight, const at::Tensor& bias) {
  return WinogradFunction::apply(map, weight, bias.defined() ? std::optional(bias) : std::nullopt);
}

}  // namespace fovea::cpu
