#pragma once

// activation((input - mean) / sqrt(variance + eps) * weight + bias + residual) on channels-last maps, and its
// gradients.

#include <fovea/core/kernels/activations.h>
#include <fovea/core/kernels/moments.h>

namespace fovea::kernels {

/// The line of each channel. A convolution's bias is one that has only `bias`.
struct ChannelLines {
  const float* mean;
  const float* variance;
  const float* weight;
  const float* bias;
  float eps;

  template <int Width>
  struct OfPack {
    Floats<Width> centre, scale, shift;

    FOVEA_PORTABLE Floats<Width> centred(Floats<Width> values) const {
      unrolled<Width>([&](int index) { values[index] -= centre[index]; });
      return values;
    }

    /// The backward pass must clamp the very elements that the forward pass did, so the rounding is spelt out.
    FOVEA_PORTABLE Floats<Width> at(Floats<Width> centred_values) const {
      unrolled<Width>(
          [&](int index) { centred_values[index] = fmaf(centred_values[index], scale[index], shift[index]); });
      return centred_values;
    }
  };

  FOVEA_PORTABLE float inverse_deviation(float of_variance) const { return 1 / sqrtf(of_variance + eps); }

  template <int Width>
  FOVEA_PORTABLE OfPack<Width> of_pack(int channel) const {
    OfPack<Width> line{.centre = {}, .scale = {}, .shift = load<Width>(bias + channel)};
    unrolled<Width>([&](int index) { line.scale[index] = 1; });
    if (mean == nullptr) return line;
    line.centre = load<Width>(mean + channel);
    const Floats<Width> variances = load<Width>(variance + channel);
    const Floats<Width> weights = load<Width>(weight + channel);
    unrolled<Width>([&](int index) { line.scale[index] = weights[index] * inverse_deviation(variances[index]); });
    return line;
  }
};

template <class Packed>
struct ApplyLines {
  using Element = typename Packed::Element;
  using Shared = NothingShared;
  static constexpr int width = Packed::width;

  RowTiling tiling;
  ChannelLines lines;
  Activation activation;
  const Element* input;
  const Element* residual;  ///< may be null, as may `passing`
  Element* output;
  uint8_t* passing;  ///< `passing_bits` of each pack

  FOVEA_PORTABLE void operator()(const Block& block, Shared&) const {
    const RowTiling::Place place = tiling.place_of(block);
    if (!place.has_work) return;
    const auto line = lines.of_pack<width>(place.channel);
    struct Fetched {
      Packed values, added;
    };
    const auto fetch = [&](int64_t, int64_t offset) {
      return Fetched{load<width>(input + offset), residual != nullptr ? load<width>(residual + offset) : Packed{}};
    };
    tiling.for_each_row<2>(place, fetch, [&](int64_t, int64_t offset, const Fetched& fetched) {
      Floats<width> z = line.at(line.centred(widened(fetched.values)));
      unrolled<width>([&](int index) { z[index] += widened(fetched.added[index]); });
      if (passing != nullptr) store_one(passing + offset / width, passing_bits(z, activation));
      store_floats(output + offset, activated(z, activation));
    });
  }
};

/// The backward pass through the activation, which gives the inner gradient. Where the lines do not depend on the
/// input, it is the whole backward pass. Every pointer but `gradient` may be null.
template <class Packed>
struct SumLineGradients {
  using Element = typename Packed::Element;
  static constexpr int width = Packed::width;
  using Shared = PackOfEachThread<width>;

  RowTiling tiling;
  ChannelLines lines;
  Activation activation;
  const Element* gradient;
  const Element* second_gradient;  ///< from another reader of the output
  const Element* input;
  const uint8_t* passing;  ///< stands in for the activation's input
  Element* inner_gradient;
  Element* input_gradient;
  float* by_part;  ///< [parts, 2, channels]: the inner gradient, plain and times the centred input

  FOVEA_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const RowTiling::Place place = tiling.place_of(block);
    Floats<width> plain{};
    Floats<width> weighted{};
    if (place.has_work) {
      const auto line = lines.of_pack<width>(place.channel);
      struct Fetched {
        Packed outer, second, values;
        uint8_t bits;
      };
      const auto fetch = [&](int64_t, int64_t offset) {
        return Fetched{.outer = load<width>(gradient + offset),
                       .second = second_gradient != nullptr ? load<width>(second_gradient + offset) : Packed{},
                       .values = input != nullptr ? load<width>(input + offset) : Packed{},
                       .bits = passing != nullptr ? load_one(passing + offset / width) : uint8_t{0}};
      };
      tiling.for_each_row<2>(place, fetch, [&](int64_t, int64_t offset, const Fetched& fetched) {
        const Floats<width> centred = line.centred(widened(fetched.values));
        Floats<width> outer = widened(fetched.outer);
        unrolled<width>([&](int index) { outer[index] += widened(fetched.second[index]); });
        Floats<width> inner =
            passing != nullptr ? only_where(fetched.bits, outer) : times_slope(outer, line.at(centred), activation);
        if (inner_gradient != nullptr) store_floats(inner_gradient + offset, inner);
        unrolled<width>([&](int index) {
          plain[index] += inner[index];
          weighted[index] += inner[index] * centred[index];
          inner[index] *= line.scale[index];
        });
        if (input_gradient != nullptr) store_floats(input_gradient + offset, inner);
      });
    }
    if (by_part == nullptr) return;
    float* own = by_part + place.part * 2 * tiling.channels;
    store_column_sums(tiling, block, shared, plain, own);
    store_column_sums(tiling, block, shared, weighted, own + tiling.channels);
  }
};

struct ParameterGradients {
  ChannelLines lines;
  float* of_bias;
  float* of_weight;  ///< null for a bias alone

  FOVEA_PORTABLE void operator()(int channel, const float* totals) const {
    store_one(of_bias + channel, totals[0]);
    if (of_weight != nullptr)
      store_one(of_weight + channel, totals[1] * lines.inverse_deviation(load_one(lines.variance + channel)));
  }
};

using FinishParameterGradients = TotalOverParts<2, ParameterGradients>;

/// The input's gradient where the mean and the variance are the batch's own, and so take their part of it.
template <class Packed>
struct SpreadLineGradients {
  using Element = typename Packed::Element;
  using Shared = NothingShared;
  static constexpr int width = Packed::width;

  RowTiling tiling;
  ValidRows valid;
  ChannelLines lines;
  Activation activation;  ///< none where `gradient` is the inner one already
  const float* counts;    ///< these three are [channels], over all ranks
  const float* bias_gradient;
  const float* weight_gradient;
  const Element* gradient;
  const Element* input;
  Element* input_gradient;

  FOVEA_PORTABLE void operator()(const Block& block, Shared&) const {
    const RowTiling::Place place = tiling.place_of(block);
    if (!place.has_work) return;
    const auto line = lines.of_pack<width>(place.channel);
    const float share = 1 / greater(load_one(counts + place.channel), 1.0F);
    const Floats<width> variances = load<width>(lines.variance + place.channel);
    Floats<width> by_mean = load<width>(bias_gradient + place.channel);
    Floats<width> by_variance = load<width>(weight_gradient + place.channel);
    unrolled<width>([&](int index) {
      by_mean[index] *= share;
      by_variance[index] *= share * lines.inverse_deviation(variances[index]);
    });
    struct Fetched {
      Packed outer, values;
    };
    const auto fetch = [&](int64_t, int64_t offset) {
      return Fetched{load<width>(gradient + offset), load<width>(input + offset)};
    };
    tiling.for_each_row<2>(place, fetch, [&](int64_t row, int64_t offset, const Fetched& fetched) {
      const Floats<width> centred = line.centred(widened(fetched.values));
      Floats<width> inner = times_slope(widened(fetched.outer), line.at(centred), activation);
      if (valid.has(row))
        unrolled<width>([&](int index) { inner[index] -= by_mean[index] + centred[index] * by_variance[index]; });
      unrolled<width>([&](int index) { inner[index] *= line.scale[index]; });
      store_floats(input_gradient + offset, inner);
    });
  }
};

}  // namespace fovea::kernels
