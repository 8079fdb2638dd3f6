#include <fovea/core/model/box_targets.h>
#include <fovea/data/transforms/detection.h>
#include <fovea/data/transforms/objects.h>
#include <fovea/data/transforms/segmentation.h>
#include <fovea/tests/properties/property.h>

namespace fovea::test {

namespace {

/// A black image with one white rectangle.
struct WhiteOnBlack {
  WhiteOnBlack() {
    rectangle.width = any_integer(size.width / 4, size.width - 1);
    rectangle.height = any_integer(size.height / 4, size.height - 1);
    rectangle.x = any_integer(0, size.width - rectangle.width);
    rectangle.y = any_integer(0, size.height - rectangle.height);
    rgb(rectangle).setTo(255);
  }

  cv::Size size{any_integer(40, 160), any_integer(40, 160)};
  cv::Rect rectangle;
  cv::Mat rgb = cv::Mat::zeros(size, CV_8UC3);
  InputFormat input{32 * any_integer(2, 4), 32 * any_integer(2, 4),
                    *rc::gen::element(ResizeRule::stretch, ResizeRule::letterbox)};
  Random random{Stream::sample, {any_integer(0, 1 << 30)}};
};

RC_GTEST_PROP(Transforms, BoxesHoldAllOfTheirObjectsPixels, ()) {
  WhiteOnBlack scene;
  DetectionAugmentOptions options{.zoom_out = any_share(),
                                  .max_zoom_out = 2,
                                  .iou_crop = any_share(),
                                  .scale = {0.6, 1.5},
                                  .vertical_flip = any_share(),
                                  .colour = {},
                                  .mosaic = any_share()};
  const bool turns = any_integer(0, 1) == 1;
  if (turns)
    options.affine = {.rotation = 90 * any_share(), .shear = 20 * any_share(), .translation = 0.3 * any_share()};
  const Pipeline pipeline = detection_training_pipeline(scene.input, options);
  Sample sample{Image(scene.rgb)};
  sample.objects.push_back({{.box = box_of(scene.rectangle), .label = 0}, scene.size});
  const Batch batch = pipeline.collate({pipeline.transform(sample, scene.random)}, scene.random);

  const auto& targets = batch.targets.as<BoxTargets>();
  const at::Tensor red = batch.images[0][0];
  const at::Tensor unexplained = red > 250;
  for (int64_t row = 0; targets.labels[0][row].item<int64_t>() != padded_row; ++row) {
    const float* box = targets.boxes[0][row].data_ptr<float>();
    const auto inside = [&](const at::Tensor& plane, double margin) {
      const auto at_least_zero = [](double edge) { return std::max<int64_t>(std::llround(edge), 0); };
      return plane.slice(0, at_least_zero(box[1] - margin), at_least_zero(box[3] + margin))
          .slice(1, at_least_zero(box[0] - margin), at_least_zero(box[2] + margin));
    };
    inside(unexplained, 1.5).fill_(false);
    if (!turns) RC_ASSERT((inside(red, -1.5) > 100).all().item<bool>());  // and an upright box holds nothing else
  }
  RC_ASSERT(!unexplained.any().item<bool>());
}

RC_GTEST_PROP(Transforms, MasksStayOnTheirPixels, ()) {
  WhiteOnBlack scene;
  const Pipeline pipeline = segmentation_training_pipeline(
      scene.input, {.scale = {0.5, 0.5 + 1.5 * any_share()}, .vertical_flip = any_share(), .colour = {}});
  Sample sample{.image = Image(scene.rgb), .mask = cv::Mat::zeros(scene.size, CV_16S)};
  sample.mask(scene.rectangle).setTo(1);
  const Batch batch = pipeline.collate({pipeline.transform(sample, scene.random)}, scene.random);
  const at::Tensor red = batch.images[0][0];
  const at::Tensor& mask = batch.targets.as<PixelTargets>().masks[0];
  RC_ASSERT(!(((red == 255) & (mask != 1)) | ((red == 0) & (mask != 0))).any().item<bool>());
}

}  // namespace

}  // namespace fovea::test
