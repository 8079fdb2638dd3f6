#include <fovea/models/detection/tiles.h>
#include <fovea/models/networks.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

/// What a perfect detector gives in tiles of 100 that start every `stride` pixels of a 250 x 250 image.
std::vector<Box> merged_sightings(const std::vector<Box>& objects, int stride) {
  std::vector<TileDetections> tiles;
  for (int top = 0; top < 150 + stride; top += stride) {
    for (int left = 0; left < 150 + stride; left += stride) {
      TileDetections& tile = tiles.emplace_back(Box{1.0 * left, 1.0 * top, left + 100.0, top + 100.0});
      for (size_t index = 0; index < objects.size(); ++index) {
        const Box seen = objects[index].clipped_to(tile.tile);
        if (!seen.is_empty())
          tile.items.push_back(
              {.box = seen, .score = 0.9 - 0.01 * static_cast<double>(index) - (left == stride ? 0.005 : 0)});
      }
    }
  }
  std::vector<Box> boxes;
  for (const Detection& detection : merge_tiles(tiles, tiles.front().tile.joined_with(tiles.back().tile)))
    boxes.push_back(detection.box);
  return boxes;
}

TEST(Tiles, EachObjectIsFoundOnceAndWhole) {
  // Inside a tile, in an overlap, across a seam, beside that one, at a crossing, and larger than a tile.
  const std::vector<Box> objects{{10, 10, 30, 30},  {80, 10, 95, 30},   {90, 35, 115, 50},
                                 {90, 51, 115, 66}, {70, 70, 105, 105}, {20, 180, 230, 220}};
  for (const int stride : {50, 75, 100}) EXPECT_EQ(merged_sightings(objects, stride), objects) << stride;
}

TEST(Tiles, TheDecoderSlidesOverTheImageAndPlacesBoxesAndMasks) {
  const auto network = read_network(Tree::map({{"type", "mask_rcnn"}, {"input_size", 64}, {"resize", "tiles"}}));
  // It finds the box around a tile's white pixels.
  FunctionPredictor predictor([](const at::Tensor& images) {
    const at::Tensor is_white = (images.select(1, 0) == 255).to(at::kFloat);
    const at::Tensor columns = is_white.amax(1);
    const at::Tensor rows = is_white.amax(2);
    const at::Tensor boxes = at::stack(
        {columns.argmax(1), rows.argmax(1), columns.argmax(1) + columns.sum(1), rows.argmax(1) + rows.sum(1)}, 1);
    const int64_t batch = images.size(0);
    return NamedTensors{{"boxes", boxes.unsqueeze(1)},      {"scores", at::ones({batch, 1})},
                        {"classes", at::zeros({batch, 1})}, {"count", rows.amax(1)},
                        {"capped", at::zeros({batch})},     {"masks", at::ones({batch, 1, 28, 28})}};
  });
  const at::Tensor image = at::zeros({1, 3, 50, 300}, at::kByte);
  image.narrow(2, 10, 20).narrow(3, 100, 120).fill_(255);
  const Result result = decoder_of_whole_images(*network, three_classes())->run(predictor, {image}).at(0);
  const std::vector<Detection>& found = std::any_cast<const Detections&>(result).items;
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].box, (Box{100, 10, 220, 30}));
  EXPECT_GT(iou(found[0].mask->bounds(), found[0].box), 0.85);
  EXPECT_EQ(found[0].mask->width, 300);
}

}  // namespace

}  // namespace fovea::test
