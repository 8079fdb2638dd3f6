#include <algorithm>
#include <cmath>

#include <fovea/core/ops/resize.h>
#include <fovea/models/segformer/decoder.h>
#include <fovea/models/windows.h>

namespace fovea::experimental {
namespace {

/// Cuts letterbox padding from the last two dimensions.
at::Tensor without_padding(const at::Tensor& maps, const ImageInfo& image) {
  return maps.narrow(-2, std::llround(image.offset_y), std::llround(image.height * image.scale_y))
      .narrow(-1, std::llround(image.offset_x), std::llround(image.width * image.scale_x));
}

/// A few classes at a time, since all scores of a large photo would not fit in memory. Ties go to the lower index.
at::Tensor best_classes(const at::Tensor& scores, int64_t height, int64_t width) {
  constexpr int64_t scores_at_once_on_a_gpu = int64_t{1} << 26;
  const int64_t at_once = scores.is_cpu() ? 1 : std::max<int64_t>(scores_at_once_on_a_gpu / (height * width), 1);
  at::Tensor classes = at::zeros({height, width}, scores.options().dtype(at::kShort));
  at::Tensor best;
  for (int64_t first = 0; first < scores.size(0); first += at_once) {
    const at::Tensor some = resize_bilinear(scores.slice(0, first, first + at_once).unsqueeze(0), height, width)[0];
    at::Tensor score = some[0];
    if (some.size(0) > 1) {
      at::Tensor offsets;
      std::tie(score, offsets) = some.max(0);
      const at::Tensor own = (offsets + first).to(at::kShort);
      classes = first > 0 ? at::where(score > best, own, classes) : own;
    } else if (first > 0) {
      classes.masked_fill_(score > best, first);
    }
    best = first > 0 ? at::maximum(best, score) : score;
  }
  return classes;
}

at::Tensor nearest_classes(const at::Tensor& ids, int64_t height, int64_t width) {
  return at::_upsample_nearest_exact2d(ids.to(at::kFloat).unsqueeze(0).unsqueeze(0), {height, width})[0][0].to(
      at::kShort);
}

/// They travel as bytes where that is enough.
at::Tensor on_host(const at::Tensor& ids, int64_t class_count) {
  return (!ids.is_cpu() && class_count <= 256 ? ids.to(at::kByte) : ids).cpu().to(at::kShort);
}

/// Rises from the ends to the middle: a window knows least about its rim.
at::Tensor tent(int64_t length, at::Device device) {
  const at::Tensor rising = at::arange(1, length + 1, at::device(device).dtype(at::kFloat));
  return at::minimum(rising, rising.flip(0));
}

}  // namespace

std::vector<Result> LabelMapDecoder::decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const {
  const auto& [name, maps] = outputs.at(0);
  std::vector<Result> results;
  for (const ImageInfo& image : images) {
    const at::Tensor own = without_padding(maps[std::ssize(results)], image);
    const at::Tensor ids = (name == "scores" ? best_classes : nearest_classes)(own, image.height, image.width);
    results.emplace_back(LabelMap{on_host(ids, classes_)});
  }
  return results;
}

std::vector<Result> LabelMapDecoder::run(Predictor& predictor, const Batch& batch) const {
  if (input_.resize != ResizeRule::tiles) return decode(predictor.predict_on_device(batch.images), batch.info);
  std::vector<Result> results;
  for (const at::Tensor& image : batch.images.unbind()) results.emplace_back(by_tiles(predictor, image));
  return results;
}

/// [classes, height, width] for a `tile` of [channels, height, width], which is padded if it is smaller than the input.
at::Tensor LabelMapDecoder::tile_scores(Predictor& predictor, const at::Tensor& tile) const {
  const auto used = [&](const at::Tensor& maps) {
    return maps.narrow(-2, 0, tile.size(1)).narrow(-1, 0, tile.size(2));
  };
  const at::Tensor padded = at::tensor(padding_of(tile.size(0)))
                                .to(tile.scalar_type())
                                .repeat({1, input_.height, input_.width, 1})
                                .permute({0, 3, 1, 2});
  used(padded).copy_(tile);
  const auto [name, maps] = predictor.predict_on_device(padded).at(0);
  const at::Tensor scores = name == "scores" ? maps[0] : maps == at::arange(classes_, maps.device()).view({-1, 1, 1});
  return used(scores * at::outer(tent(input_.height, maps.device()), tent(input_.width, maps.device())));
}

LabelMap LabelMapDecoder::by_tiles(Predictor& predictor, const at::Tensor& image) const {
  const int64_t height = std::min<int64_t>(input_.height, image.size(1));
  const int64_t width = std::min<int64_t>(input_.width, image.size(2));
  const std::vector<int64_t> tops = window_starts(image.size(1), height, tile_overlap_);
  const at::Tensor classes = at::empty({image.size(1), image.size(2)}, at::kShort);
  constexpr int64_t largest_band_on_a_gpu = int64_t{1} << 27;
  const bool band_is_small = classes_ * height * image.size(2) <= largest_band_on_a_gpu;
  at::Tensor band;
  for (size_t row = 0; row < tops.size(); ++row) {
    for (const int64_t left : window_starts(image.size(2), width, tile_overlap_)) {
      const at::Tensor scores = tile_scores(predictor, image.narrow(1, tops[row], height).narrow(2, left, width));
      if (!band.defined())
        band = at::zeros({classes_, height, image.size(2)}, band_is_small ? scores.device() : at::kCPU);
      band.narrow(2, left, width).add_(scores.to(band.device()));
    }
    const int64_t finished = row + 1 < tops.size() ? tops[row + 1] - tops[row] : height;
    classes.narrow(0, tops[row], finished)
        .copy_(on_host(best_classes(band.narrow(1, 0, finished), finished, image.size(2)), classes_));
    band = band.roll(-finished, 1);
    band.narrow(1, height - finished, finished).zero_();
  }
  return {classes};
}

}  // namespace fovea::experimental
