#include <opencv2/imgproc.hpp>

#include <fovea/core/base/log.h>
#include <fovea/data/image/band_survey.h>
#include <fovea/models/detection/tiles.h>
#include <fovea/tools/run/image_predictor.h>

namespace fovea {

ImagePredictor::ImagePredictor(LoadedModel model)
    : model_(std::move(model)),
      task_(tasks().make(model_.network->task())),
      decoder_(decoder_of_whole_images(*model_.network, classes())),
      pipeline_(task_->evaluation_pipeline(model_.network->options.input_format())) {
  if (model_.model && model_.model->is_training()) model_.model->eval();
}

Result ImagePredictor::predict(const cv::Mat& bgr, double threshold) const {
  const int channels = bgr.channels();
  if (takes_bands() && !bgr.empty() && bgr.dims == 2) {
    cv::Mat in_file_order = bgr.clone();
    if (channels == 3 || channels == 4) cv::mixChannels(bgr, in_file_order, {0, 2, 2, 0});
    return predict_values(in_file_order, threshold);
  }
  if (bgr.empty() || bgr.dims != 2 || bgr.depth() != CV_8U || (channels != 1 && channels != 3 && channels != 4))
    throw InputError(bgr.empty() ? "the image is empty"
                                 : fmt::format("the image is {}, but must be 8-bit with 1, 3 or 4 channels",
                                               cv::typeToString(bgr.type())),
                     "cv::imread gives an empty one for a file that it cannot read");
  cv::Mat rgb;
  cv::cvtColor(bgr, rgb, channels == 1 ? cv::COLOR_GRAY2RGB : channels == 3 ? cv::COLOR_BGR2RGB : cv::COLOR_BGRA2RGB);
  return result_for(Image(rgb), threshold);
}

Result ImagePredictor::predict_values(const cv::Mat& bands, double threshold) const {
  if (!takes_bands()) throw InputError("the model takes 8-bit colours, not bands", "call predict");
  if (bands.empty() || bands.dims != 2) throw InputError("the image is empty, or has more than two dimensions");
  const Image image = Image::of_values(bands);
  std::call_once(*first_image_, [&] {
    if (const auto loss = loss_in_reading(*image.raw(), model_.network->options.scaled_bands()))
      log::warn("the image {}; {}", loss->what, loss->hint);
  });
  return result_for(image, threshold);
}

Result ImagePredictor::result_for(const Image& image, double threshold) const {
  Random unused(Stream::sample, {});
  const Sample sample{image, {.height = image.size().height, .width = image.size().width}};
  const Batch batch = pipeline_.collate({pipeline_.transform(sample, unused)}, unused);
  return task_->thresholded(decoder_->run(*model_.predictor, batch).at(0), threshold);
}

}  // namespace fovea
