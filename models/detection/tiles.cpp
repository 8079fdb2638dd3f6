#include <fovea/models/detection/detector_network.h>
#include <fovea/models/detection/tiles.h>
#include <fovea/models/windows.h>

namespace fovea {
namespace {

struct Sighting {
  const Detection* detection;
  size_t tile;
  bool is_cut;  ///< it reaches a seam, so the object may go on beyond it
};

bool reaches_a_seam(const Box& box, const Box& tile, const Box& image) {
  const double reach = 2 + 0.05 * std::sqrt(box.area());
  return (tile.left > image.left && box.left < tile.left + reach) ||
         (tile.top > image.top && box.top < tile.top + reach) ||
         (tile.right < image.right && box.right > tile.right - reach) ||
         (tile.bottom < image.bottom && box.bottom > tile.bottom - reach);
}

/// Two tiles can only agree on the part that both show. Where they hardly overlap, that is a strip along the seam.
double agreement(const Sighting& one, const Sighting& other, const std::vector<TileDetections>& tiles) {
  constexpr double rim = 4;
  const auto grown = [](const Box& box) {
    return Box{.left = box.left - rim, .top = box.top - rim, .right = box.right + rim, .bottom = box.bottom + rim};
  };
  const Box shared = tiles[one.tile].tile.clipped_to(tiles[other.tile].tile);
  const bool is_thin = std::min(shared.width(), shared.height()) < 2 * rim && one.is_cut && other.is_cut;
  if (!is_thin) return iou(one.detection->box.clipped_to(shared), other.detection->box.clipped_to(shared));
  const Box strip = grown(shared);
  const auto at_the_seam = [&](const Box& box) { return grown(grown(box)).clipped_to(strip); };
  return iou(at_the_seam(one.detection->box), at_the_seam(other.detection->box));
}

/// From the sightings of one object, best first: the best whole one, or else the pieces put together.
Detection joined(const std::vector<Sighting>& sightings) {
  const double score = sightings[0].detection->score;
  Detection object = *sightings[0].detection;
  for (const Sighting& sighting : sightings) {
    const Detection& piece = *sighting.detection;
    if (piece.score < score / 2) break;  // a doubtful box must not reshape a sure one
    if (!sighting.is_cut) return {.box = piece.box, .score = score, .label = piece.label, .mask = piece.mask};
    object.box = object.box.joined_with(piece.box);
    if (object.mask && piece.mask) object.mask = united(*object.mask, *piece.mask);
  }
  return object;
}

class TiledDecoder : public Decoder {
 public:
  TiledDecoder(std::unique_ptr<Decoder> of_tiles, InputFormat input, double overlap)
      : of_tiles_(std::move(of_tiles)), input_(std::move(input)), overlap_(overlap) {}

  std::vector<Result> decode(const NamedTensors& outputs, const std::vector<ImageInfo>& images) const override {
    return of_tiles_->decode(outputs, images);
  }

  std::vector<Result> run(Predictor& predictor, const Batch& batch) const override {
    std::vector<Result> results;
    for (const at::Tensor& image : batch.images.unbind()) results.emplace_back(detect(predictor, image));
    return results;
  }

 private:
  using Corner = std::array<int64_t, 2>;  ///< top and left

  /// `image` is [channels, height, width].
  Detections detect(Predictor& predictor, const at::Tensor& image) const {
    constexpr size_t tiles_at_once = 4;
    const ImageInfo whole{.height = static_cast<int>(image.size(1)), .width = static_cast<int>(image.size(2))};
    const ImageInfo tile{.height = std::min(input_.height, whole.height), .width = std::min(input_.width, whole.width)};
    std::vector<Corner> corners;
    for (const int64_t top : window_starts(whole.height, tile.height, overlap_)) {
      for (const int64_t left : window_starts(whole.width, tile.width, overlap_)) corners.push_back({top, left});
    }

    std::vector<TileDetections> tiles;
    bool capped = false;
    while (tiles.size() < corners.size()) {
      const auto next =
          std::span(corners).subspan(tiles.size(), std::min(tiles_at_once, corners.size() - tiles.size()));
      for (const Result& result : of_tiles_->run(predictor, cut_out(image, next, tile))) {
        const auto& found = std::any_cast<const Detections&>(result);
        capped |= found.capped;
        tiles.push_back(moved_to(corners[tiles.size()], found, tile, whole));
      }
    }
    return {merge_tiles(tiles, whole_image(whole.width, whole.height)), capped};
  }

  /// An image that is smaller than the input is padded.
  Batch cut_out(const at::Tensor& image, std::span<const Corner> corners, const ImageInfo& tile) const {
    const at::Tensor padding = at::tensor(experimental::padding_of(image.size(0))).to(image.scalar_type());
    const at::Tensor inputs =
        padding.repeat({std::ssize(corners), input_.height, input_.width, 1}).permute({0, 3, 1, 2});
    for (int64_t index = 0; const auto& [top, left] : corners) {
      const at::Tensor pixels = image.narrow(1, top, tile.height).narrow(2, left, tile.width);
      inputs[index++].narrow(1, 0, tile.height).narrow(2, 0, tile.width).copy_(pixels);
    }
    return {.images = inputs, .info = std::vector(corners.size(), tile)};
  }

  static TileDetections moved_to(const Corner& corner, const Detections& found, const ImageInfo& tile,
                                 const ImageInfo& whole) {
    const auto top = static_cast<int>(corner[0]);
    const auto left = static_cast<int>(corner[1]);
    const auto moved = [&](const Box& box) {
      return Box{.left = box.left + left, .top = box.top + top, .right = box.right + left, .bottom = box.bottom + top};
    };
    TileDetections placed{moved(whole_image(tile.width, tile.height)), found.items};
    for (Detection& detection : placed.items) {
      detection.box = moved(detection.box);
      if (!detection.mask) continue;
      MaskPatch patch = detection.mask->to_patch();
      patch.left += left;
      patch.top += top;
      detection.mask = RunMask::from_patch(patch, whole.height, whole.width);
    }
    return placed;
  }

  std::unique_ptr<Decoder> of_tiles_;
  InputFormat input_;
  double overlap_;
};

}  // namespace

// Each tile has had its own suppression, so an object has at most one sighting in each. From the best score down, a
// sighting is united with the objects that it agrees with in neighbouring tiles, the closest first, as long as no tile
// comes twice. Comparing only within the part that two tiles share lets a sliver match the whole object, and lets the
// pieces of an object that is larger than the overlap match each other.
std::vector<Detection> merge_tiles(const std::vector<TileDetections>& tiles, const Box& image) {
  constexpr double least_agreement = 0.5;
  std::vector<Sighting> sightings;
  std::vector<std::vector<size_t>> neighbours(tiles.size());
  for (size_t index = 0; index < tiles.size(); ++index) {
    const Box& tile = tiles[index].tile;
    for (const Detection& detection : tiles[index].items)
      sightings.push_back(
          {.detection = &detection, .tile = index, .is_cut = reaches_a_seam(detection.box, tile, image)});
    for (size_t other = 0; other < tiles.size(); ++other) {
      const Box& near = tiles[other].tile;
      const bool touches =
          near.left <= tile.right && tile.left <= near.right && near.top <= tile.bottom && tile.top <= near.bottom;
      if (touches && other != index) neighbours[index].push_back(other);
    }
  }
  std::ranges::stable_sort(sightings, std::greater{}, [](const Sighting& one) { return one.detection->score; });

  std::vector<std::vector<size_t>> objects(sightings.size());  // each under its best sighting, with all of them
  std::vector<size_t> object_of(sightings.size());
  std::vector<std::vector<size_t>> earlier_in(tiles.size());
  const auto unite = [&](size_t one, size_t other) {
    const auto tile_of = [&](size_t index) { return sightings[index].tile; };
    if (std::ranges::find_first_of(objects[one], objects[other], {}, tile_of, tile_of) != objects[one].end()) return;
    const size_t better = std::min(one, other);
    for (const size_t index : std::exchange(objects[std::max(one, other)], {}))
      objects[object_of[index] = better].push_back(index);
  };
  for (size_t index = 0; index < sightings.size(); ++index) {
    const Sighting& sighting = sightings[index];
    std::multimap<double, size_t, std::greater<>> agreeing;
    for (const size_t neighbour : neighbours[sighting.tile]) {
      for (const size_t other : earlier_in[neighbour]) {
        if (sightings[other].detection->label != sighting.detection->label) continue;
        if (const double agreed = agreement(sighting, sightings[other], tiles); agreed > least_agreement)
          agreeing.emplace(agreed, other);
      }
    }
    objects[object_of[index] = index] = {index};
    for (const auto& entry : agreeing) unite(object_of[index], object_of[entry.second]);
    earlier_in[sighting.tile].push_back(index);
  }

  std::vector<Detection> merged;
  for (std::vector<size_t>& members : objects) {
    std::ranges::sort(members);
    std::vector<Sighting> of_object;
    for (const size_t index : members) of_object.push_back(sightings[index]);
    if (!members.empty()) merged.push_back(joined(of_object));
  }
  return merged;
}

std::unique_ptr<Decoder> decoder_of_whole_images(const Network& network, const ClassTable& classes) {
  std::unique_ptr<Decoder> own = network.make_decoder(classes);
  const auto* detector = dynamic_cast<const DetectorNetwork*>(&network);
  if (detector == nullptr || network.options.resize != ResizeRule::tiles) return own;
  return std::make_unique<TiledDecoder>(std::move(own), network.options.input_format(), detector->tile_overlap);
}

}  // namespace fovea
