#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/data/batch_memory.h>
#include <fovea/data/sample.h>

namespace fovea {

Sample open_sample(const Path& path, const std::shared_ptr<ImageCache>& cache, const ByteSource& source) {
  Sample sample{Image::open(path, cache, source)};
  sample.info = {.path = path, .height = sample.image.size().height, .width = sample.image.size().width};
  return sample;
}

Transform compose(std::vector<Transform> transforms) {
  return [transforms = std::move(transforms)](Sample sample, Random& random) {
    for (const Transform& transform : transforms) sample = transform(std::move(sample), random);
    return sample;
  };
}

Batch stack_images(std::vector<Sample>& samples) {
  const cv::Size size = samples.at(0).image.size();
  const int type = samples[0].image.pixels().type();
  const at::Tensor images = at::empty({std::ssize(samples), size.height, size.width, CV_MAT_CN(type)},
                                      batch_memory(type == CV_8UC3 ? at::kByte : at::kFloat));
  Batch batch{images.permute({0, 3, 1, 2})};
  for (Sample& sample : samples) {
    if (sample.image.size() != size || sample.image.pixels().type() != type) {
      throw RunError(fmt::format("{} and {} have different sizes or bands after their transforms",
                                 samples[0].info.path.string(), sample.info.path.string()));
    }
    sample.image.pixels().copyTo(cv::Mat(size, type, images[std::ssize(batch.info)].data_ptr()));
    batch.info.push_back(sample.info);
  }
  return batch;
}

}  // namespace fovea
