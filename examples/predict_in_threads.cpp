// One detector, a checkpoint or an ONNX file, shared by a thread for each image: predict_in_threads MODEL IMAGE...
#include <future>
#include <iostream>

#include <opencv2/imgcodecs.hpp>

#include <fovea/fovea.h>

int main(int argc, char** argv) try {
  if (argc < 3) throw fovea::InputError("a model and images are needed");
  const fovea::ImagePredictor detector(fovea::load_model(argv[1]));

  std::map<std::string, std::future<fovea::Result>> results;
  for (const char* path : std::span(argv + 2, argv + argc))
    results[path] = std::async(std::launch::async, [&detector, path] { return detector.predict(cv::imread(path)); });

  for (auto& [path, result] : results) {
    const auto found = std::any_cast<fovea::Detections>(result.get());
    for (const auto& [box, score, label, mask] : found.items)
      std::cout << path << ' ' << detector.classes().name(label) << ' ' << score << ' ' << box.left << ' ' << box.top
                << ' ' << box.right << ' ' << box.bottom << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
