// What `fovea.load` calls through ctypes. Every call returns a Reply, which the caller reads and then frees. No
// exception leaves this file.
#include <mutex>

#include <opencv2/imgproc.hpp>

#include <fovea/core/base/json.h>
#include <fovea/core/base/utf8.h>
#include <fovea/core/io/encryption.h>
#include <fovea/tools/launch/reply.h>
#include <fovea/tools/run/image_predictor.h>

namespace fovea::python {

struct OpenModel {
  ImagePredictor predictor;
  std::shared_ptr<const Task> task;
  bool has_masks = false;
};

struct Reply {
  std::string json;     ///< has "log", and "error" or else "result" and "arrays"
  NamedTensors arrays;  ///< the memory that "arrays" points to
};

namespace {

/// A notebook does not show the process's standard error, so the log travels with the replies.
class CollectedLog {
 public:
  CollectedLog() {
    log::set_sink([this](log::Level level, std::string_view message) {
      const std::scoped_lock lock(mutex_);
      text_ += fmt::format("{}{}\n", level == log::Level::warning ? "warning: " : "", printable(message));
    });
  }

  std::string take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(text_, {});
  }

 private:
  std::mutex mutex_;
  std::string text_;
};

Tree describe_arrays(const NamedTensors& arrays) {
  Tree described = Tree::map();
  for (const auto& [name, tensor] : arrays) {
    described.add(name, Tree::map({{"type", c10::getDtypeNames(tensor.scalar_type()).first},
                                   {"shape", Tree::list_of(tensor.sizes())},
                                   {"address", reinterpret_cast<uintptr_t>(tensor.data_ptr())}}));
  }
  return described;
}

Reply* reply_of(const std::function<Tree(NamedTensors& arrays)>& work) {
  static CollectedLog collected;
  auto reply = std::make_unique<Reply>();
  Tree content = Tree::map();
  try {
    content.add("result", work(reply->arrays));
    content.add("arrays", describe_arrays(reply->arrays));
  } catch (const std::exception& error) {
    content.add("error", cli::error_for_caller(error));
  }
  content.add("log", collected.take());
  reply->json = to_json(content);
  return reply.release();
}

cv::Mat bgr_of(const cv::Mat& pixels) {
  cv::Mat bgr;
  cv::cvtColor(pixels, bgr,
               pixels.channels() == 1   ? cv::COLOR_GRAY2BGR
               : pixels.channels() == 3 ? cv::COLOR_RGB2BGR
                                        : cv::COLOR_RGBA2BGR);
  return bgr;
}

/// [objects, height, width], bool.
at::Tensor masks_of(const std::vector<Detection>& detections, cv::Size size) {
  const at::Tensor masks = at::zeros({std::ssize(detections), size.height, size.width}, at::kByte);
  for (int64_t index = 0; index < std::ssize(detections); ++index) {
    MaskPatch patch = detections[index].mask.value_or(RunMask()).to_patch();
    if (patch.pixels.empty()) continue;
    const cv::Mat whole(size, CV_8U, masks[index].data_ptr());
    cv::Mat(patch.height, patch.width, CV_8U, patch.pixels.data())
        .copyTo(whole({patch.left, patch.top, patch.width, patch.height}));
  }
  return masks != 0;
}

NamedTensors arrays_of(const std::vector<Detection>& detections) {
  std::vector<float> edges;
  std::vector<float> scores;
  std::vector<int64_t> labels;
  for (const Detection& detection : detections) {
    const Box& box = detection.box;
    for (const double edge : {box.left, box.top, box.right, box.bottom}) edges.push_back(static_cast<float>(edge));
    scores.push_back(static_cast<float>(detection.score));
    labels.push_back(detection.label);
  }
  return {{"boxes", at::tensor(edges).view({std::ssize(detections), 4})},
          {"scores", at::tensor(scores)},
          {"labels", at::tensor(labels)}};
}

NamedTensors arrays_of(const Result& result, cv::Size size, bool has_masks) {
  if (const auto* classes = std::any_cast<ClassScores>(&result)) return {{"scores", at::tensor(classes->scores)}};
  if (const auto* map = std::any_cast<LabelMap>(&result)) return {{"mask", map->classes}};
  const auto* detections = std::any_cast<Detections>(&result);
  if (detections == nullptr) return {};
  NamedTensors arrays = arrays_of(detections->items);
  if (has_masks) arrays.push_back({"masks", masks_of(detections->items, size)});
  return arrays;
}

}  // namespace

extern "C" {

/// `request` is JSON with "path", "device", "overrides" and "key". `opened` is set unless the reply has an error.
Reply* fovea_open(const char* request, OpenModel** opened) {
  return reply_of([&](NamedTensors&) {
    const Tree given = parse_json(request, "the request");
    const auto overrides = Codec<Overrides>::read(given.at("overrides"), "overrides", {});
    for (const std::string& word : overrides) {
      if (!word.starts_with("model."))
        throw InputError(fmt::format("'{}' is no key under model, and only those apply to a loaded model", word));
    }
    const ChosenDevice device = choose_device(Codec<DeviceChoice>::read(given.at("device"), "device", {}));
    const Key key = given.at("key").is_null() ? Key() : make_key(given.at("key").text());
    const LoadedModel model = load_model(resolve_path(given.at("path").text(), {}), device.device, overrides, key);
    if (model.model) log::info("device: {}", device.description);
    *opened =
        new OpenModel{ImagePredictor(model), tasks().make(model.network->task()), model.network->task() == "instances"};
    return Tree::map({{"network", model.network->options.type},
                      {"task", model.network->task()},
                      {"classes", Tree::list_of(model.card.classes.names())},
                      {"takes_bands", (*opened)->predictor.takes_bands()}});
  });
}

/// `pixels` is [height, width, channels], contiguous: bytes of grey, RGB or RGBA, or doubles for a model with bands.
Reply* fovea_predict(const OpenModel* model, uint8_t* pixels, int height, int width, int channels, double threshold) {
  return reply_of([&](NamedTensors& arrays) {
    const ImagePredictor& predictor = model->predictor;
    if (channels > CV_CN_MAX)
      throw InputError(fmt::format("the image has {} channels", channels), "pass it with its channels last");
    const cv::Mat given(height, width, predictor.takes_bands() ? CV_64FC(channels) : CV_8UC(channels), pixels);
    const Result result = predictor.takes_bands() ? predictor.predict_values(given, threshold)
                                                  : predictor.predict(bgr_of(given), threshold);
    arrays = arrays_of(result, given.size(), model->has_masks);
    return model->task->describe(result, model->predictor.classes());
  });
}

void fovea_close(OpenModel* model) { delete model; }

const char* fovea_reply_json(const Reply* reply) { return reply->json.c_str(); }

void fovea_free_reply(Reply* reply) { delete reply; }

}  // extern "C"

}  // namespace fovea::python
