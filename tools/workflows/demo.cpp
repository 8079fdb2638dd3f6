#include <algorithm>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/tools/workflows/demo.h>
#include <fovea/tools/workflows/synthetic.h>

namespace fovea {
namespace {

struct DemoRecipe {
  const char* network;
  void (*write_split)(const Path& folder, int count, Random& random);
  int training_images;
  const char* images_in_split;
  const char* spec;
};

constexpr std::array demo_recipes{
    DemoRecipe{"classification", write_shape_folders, 640, ".", R"(model:
  type: classification
  backbone: resnet10
  input_size: [64, 64]
dataset:
  train: {images: train}
  val: {images: val}
  augment: {crop_area: [0.6, 1.0], vertical_flip: 0.5}
train:
  epochs: 12
  optimizer: {lr: 0.001}
)"},
    DemoRecipe{"segformer", write_shape_masks, 400, "images", R"(model:
  type: segformer
  backbone: resnet10   # from scratch, a convolutional backbone learns in a fraction of MiT's steps
  head_width: 64
  input_size: [96, 96]
dataset:
  classes: [ground, circle, cross, square, triangle]
  train: {images: train/images, labels: train/masks}
  val: {images: val/images, labels: val/masks}
  augment: {scale: [0.9, 1.1], vertical_flip: 0.5, color: {probability: 0}}
train:
  epochs: 12
  validate_every: 3
  optimizer: {lr: 0.001}
)"},
};

}  // namespace

Demo prepare_demo(const std::string& network, const Path& folder) {
  const auto* recipe = std::ranges::find(demo_recipes, network, &DemoRecipe::network);
  if (recipe == demo_recipes.end()) {
    std::vector<std::string> names;
    for (const DemoRecipe& other : demo_recipes) names.emplace_back(other.network);
    throw InputError(fmt::format("there is no demo of '{}'", network), suggest(network, names, "the demos"));
  }
  const Path data = folder / "synthetic";
  Demo demo{data / (network + ".yaml"), data / "unseen" / recipe->images_in_split};
  if (std::filesystem::exists(demo.spec)) return demo;

  log::info("drawing a synthetic dataset of shapes in {}", data.string());
  Random random(Stream::synthetic, {});
  recipe->write_split(data / "train", recipe->training_images, random);
  recipe->write_split(data / "val", recipe->training_images / 4, random);
  recipe->write_split(data / "unseen", 8, random);
  write_file(demo.spec,
             fmt::format("# Trains on the synthetic shapes beside this file.\nresults_dir: ..\n{}", recipe->spec));
  return demo;
}

}  // namespace fovea
