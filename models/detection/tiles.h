#pragma once

#include <fovea/core/model/decoder.h>
#include <fovea/core/objects/annotation.h>
#include <fovea/models/network.h>

namespace fovea {

/// What one tile shows, in the whole image's pixels.
struct TileDetections {
  Box tile;
  std::vector<Detection> items;
};

/// One detection for each object, best first. `image` tells the seams, where a tile may cut an object, from its edges.
std::vector<Detection> merge_tiles(const std::vector<TileDetections>& tiles, const Box& image);

/// The network's own decoder. That of a detector with ResizeRule::tiles is run on each tile, and its results are
/// merged.
std::unique_ptr<Decoder> decoder_of_whole_images(const Network& network, const ClassTable& classes);

}  // namespace fovea
