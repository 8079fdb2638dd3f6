#include <opencv2/imgproc.hpp>

#include <fovea/data/image/bands.h>
#include <fovea/tools/report/sample_sheet.h>

namespace fovea {

cv::Mat sample_sheet(const Spec& spec, const std::shared_ptr<const Dataset>& dataset, const ClassTable& classes) {
  constexpr int columns = 4;
  constexpr int rows = 4;
  constexpr int gap = 6;
  const InputFormat input = spec.network->options.input_format();
  Loader loader(dataset, spec.task->training_pipeline(input),
                shuffled_plan(dataset->size(), int64_t{rows} * columns, 1, {}, spec.seed, 0),
                {.workers = 0, .prefetch = 1, .seed = spec.seed});
  const Batch batch = loader.next().value();

  std::vector<cv::Mat> tiles;
  cv::Rect largest;
  for (int64_t index = 0; index < batch.images.size(0); ++index) {
    const at::Tensor pixels = batch.images[index].permute({1, 2, 0}).contiguous();
    const int type = CV_MAKETYPE(pixels.is_floating_point() ? CV_32F : CV_8U, static_cast<int>(pixels.size(2)));
    const cv::Mat image =
        picture_of({static_cast<int>(pixels.size(0)), static_cast<int>(pixels.size(1)), type, pixels.data_ptr()});
    const double longer = std::max(image.rows, image.cols);
    const double zoom = std::clamp(longer, 256.0, 640.0) / longer;
    cv::resize(image, tiles.emplace_back(), {}, zoom, zoom, zoom < 1 ? cv::INTER_AREA : cv::INTER_NEAREST);
    spec.task->draw_targets(batch, index, classes, tiles.back());
    largest |= cv::Rect({}, tiles.back().size());
  }
  const cv::Size cell = largest.size() + cv::Size(gap, gap);
  cv::Mat sheet(rows * cell.height + gap, columns * cell.width + gap, CV_8UC3, cv::Scalar::all(255));
  for (int index = 0; const cv::Mat& tile : tiles) {
    tile.copyTo(sheet({{gap + index % columns * cell.width, gap + index / columns * cell.height}, tile.size()}));
    ++index;
  }
  return sheet;
}

}  // namespace fovea
