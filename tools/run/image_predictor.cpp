#include <opencv2/imgproc.hpp>

#include <fovea/tools/run/image_predictor.h>

namespace fovea {

ImagePredictor::ImagePredictor(LoadedModel model)
    : model_(std::move(model)),
      task_(tasks().make(model_.network->task())),
      decoder_(model_.network->make_decoder(classes())),
      pipeline_(task_->evaluation_pipeline(model_.network->options.input_format())) {
  if (model_.model && model_.model->is_training()) model_.model->eval();
}

Result ImagePredictor::predict(const cv::Mat& bgr, double threshold) const {
  const int channels = bgr.channels();
  if (bgr.empty() || bgr.dims != 2 || bgr.depth() != CV_8U || (channels != 1 && channels != 3 && channels != 4))
    throw InputError(bgr.empty() ? "the image is empty"
                                 : fmt::format("the image is {}, but must be 8-bit with 1, 3 or 4 channels",
                                               cv::typeToString(bgr.type())),
                     "cv::imread gives an empty one for a file that it cannot read");
  cv::Mat rgb;
  cv::cvtColor(bgr, rgb, channels == 1 ? cv::COLOR_GRAY2RGB : channels == 3 ? cv::COLOR_BGR2RGB : cv::COLOR_BGRA2RGB);
  Random unused(Stream::sample, {});
  const Batch batch =
      pipeline_.collate({pipeline_.transform({Image(rgb), {.height = rgb.rows, .width = rgb.cols}}, unused)}, unused);

  return task_->thresholded(decoder_->run(*model_.predictor, batch).at(0), threshold);
}

}  // namespace fovea
