#include <algorithm>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/staged_files.h>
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
  epochs: 6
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
    DemoRecipe{"ssd", write_shape_objects, 400, "images", R"(model:
  type: ssd
  backbone: resnet10
  input_size: [96, 128]
  min_stride: 16
  anchors: {scales: [0.3, 0.5, 0.7], ratios: [[2]]}
dataset:
  format: kitti
  train: {images: train/images, labels: train/labels}
  val: {images: val/images, labels: val/labels}
  augment: {vertical_flip: 0.5}
train:
  epochs: 14
  validate_every: 7
  checkpoint_every: 7
  optimizer: {lr: 0.001, groups: []}
)"},
    DemoRecipe{"detectnet", write_shape_objects, 400, "images", R"(model:
  type: detectnet
  backbone: resnet10
  input_size: [96, 128]
dataset:
  format: kitti
  train: {images: train/images, labels: train/labels}
  val: {images: val/images, labels: val/labels}
  augment: {vertical_flip: 0.5}
train:
  epochs: 10
  batch_size: 8
  validate_every: 5
  checkpoint_every: 5
  optimizer: {lr: 0.001, groups: []}
)"},
    DemoRecipe{"faster_rcnn", write_shape_objects, 400, "images", R"(model:
  type: faster_rcnn
  backbone: resnet10
  input_size: [96, 128]
  fpn: {width: 64, min_stride: 8}
  rpn: {anchor_sizes: [32, 48, 64, 96], candidates: 200, proposals: 50}
  box_head: {hidden: [256], samples: 32}
dataset:
  format: kitti
  train: {images: train/images, labels: train/labels}
  val: {images: val/images, labels: val/labels}
  augment: {vertical_flip: 0.5}
train:
  epochs: 12
  batch_size: 8
  validate_every: 6
  checkpoint_every: 6
  optimizer: {lr: 0.001, groups: []}
)"},
    DemoRecipe{"mask_rcnn", write_shape_objects, 400, "images", R"(model:
  type: mask_rcnn
  backbone: resnet10
  input_size: [96, 128]
  fpn: {width: 32, min_stride: 4}
  rpn: {anchor_sizes: [24, 32, 48, 64, 96], candidates: 200, proposals: 50}
  box_head: {hidden: [256], samples: 32}
  mask_head: {convolutions: [32, 32]}
  nms: {max_detections: 20}
dataset:
  format: instance_masks
  classes: [shape]
  train: {images: train/images, labels: train/instances}
  val: {images: val/images, labels: val/instances}
  augment: {vertical_flip: 0.5}
train:
  epochs: 8
  batch_size: 8
  validate_every: 4
  checkpoint_every: 4
  optimizer: {lr: 0.001, groups: []}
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
  StagedFiles staged(folder);
  const Path drawn = staged.path() / "synthetic";
  recipe->write_split(drawn / "train", recipe->training_images, random);
  recipe->write_split(drawn / "val", recipe->training_images / 4, random);
  recipe->write_split(drawn / "unseen", 8, random);
  write_file(drawn / demo.spec.filename(),
             fmt::format("# Trains on the synthetic shapes beside this file.\nresults_dir: ..\n{}", recipe->spec));
  staged.commit();
  return demo;
}

}  // namespace fovea
