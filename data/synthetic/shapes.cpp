#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <opencv2/imgproc.hpp>

#include <fovea/data/formats/kitti.h>
#include <fovea/data/image/image.h>
#include <fovea/data/image/opencv_geometry.h>
#include <fovea/data/synthetic/shapes.h>
#include <fovea/data/transforms/objects.h>

namespace fovea {
namespace {

/// Around the origin, within a radius of 1.
std::vector<cv::Point2d> outline_of(int kind) {
  std::vector<cv::Point2d> points;
  if (std::string_view(shape_names[kind]) == "cross") {
    for (cv::Point2d arm(0.95, 0); points.size() < 12; arm = {-arm.y, arm.x}) {
      const cv::Point2d side = cv::Point2d(-arm.y, arm.x) * 0.3;
      points.insert(points.end(), {arm - side, arm + side, arm * 0.3 + side});
    }
    return points;
  }
  const int corners = std::array{48, 0, 4, 3}[kind];
  for (int corner = 0; corner < corners; ++corner) {
    const double angle = 2 * std::numbers::pi * corner / corners;
    points.emplace_back(std::cos(angle), std::sin(angle));
  }
  return points;
}

cv::Mat mottled_ground(cv::Size size, Random& random) {
  cv::Mat coarse(4, 4, CV_8UC3);
  cv::RNG(random.bits()).fill(coarse, cv::RNG::UNIFORM, 10, 110);
  cv::Mat ground;
  cv::resize(coarse, ground, size, 0, 0, cv::INTER_CUBIC);
  return ground;
}

}  // namespace

Scene draw_scene(cv::Size size, int shapes, Random& random) {
  Scene scene{.rgb = mottled_ground(size, random),
              .classes = cv::Mat::zeros(size, CV_8U),
              .instances = cv::Mat::zeros(size, CV_8U)};
  const double spread = shapes == 1 ? 0.1 : 0.35;
  for (int index = 0; index < shapes; ++index) {
    const int kind = scene.kinds.emplace_back(random.integer(0, shape_names.size() - 1));
    const double radius =
        std::min(size.width, size.height) * (shapes == 1 ? random.uniform(0.24, 0.36) : random.uniform(0.14, 0.24));
    const cv::Point2d centre{size.width * (0.5 + random.uniform(-spread, spread)),
                             size.height * (0.5 + random.uniform(-spread, spread))};
    const double angle = random.uniform(0, 2 * std::numbers::pi);
    const cv::Matx22d turn(std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle));
    std::vector<cv::Point> polygon;
    for (const cv::Point2d& point : outline_of(kind)) polygon.emplace_back(centre + turn * point * radius);
    const cv::Scalar colour{random.uniform(110, 255), random.uniform(110, 255), random.uniform(110, 255)};
    cv::fillPoly(scene.rgb, std::vector{polygon}, colour, cv::LINE_AA);
    cv::fillPoly(scene.classes, std::vector{polygon}, kind + 1);
    cv::fillPoly(scene.instances, std::vector{polygon}, index + 1);
  }
  return scene;
}

void write_shape_folders(const Path& folder, int count, Random& random) {
  for (int index = 0; index < count; ++index) {
    const Scene scene = draw_scene({128, 128}, 1, random);
    write_image(folder / shape_names[scene.kinds[0]] / fmt::format("{:04}.jpg", index), scene.rgb);
  }
}

void write_shape_masks(const Path& folder, int count, Random& random) {
  for (int index = 0; index < count; ++index) {
    const Scene scene = draw_scene({192, 192}, 2, random);
    write_image(folder / "images" / fmt::format("{:04}.jpg", index), scene.rgb);
    write_image(folder / "masks" / fmt::format("{:04}.png", index), scene.classes);
  }
}

void write_shape_objects(const Path& folder, int count, Random& random) {
  const ClassTable classes({shape_names.begin(), shape_names.end()});
  for (int index = 0; index < count; ++index) {
    const Scene scene = draw_scene({256, 192}, static_cast<int>(random.integer(1, 4)), random);
    std::vector<Detection> objects;
    for (size_t shape = 0; shape < scene.kinds.size(); ++shape) {
      const cv::Rect visible = cv::boundingRect(scene.instances == static_cast<double>(shape + 1));
      if (!visible.empty()) objects.push_back({.box = box_of(visible), .score = 1, .label = scene.kinds[shape]});
    }
    write_image(folder / "images" / fmt::format("{:04}.jpg", index), scene.rgb);
    write_image(folder / "instances" / fmt::format("{:04}.png", index), scene.instances);
    write_file(folder / "labels" / fmt::format("{:04}.txt", index), to_kitti(objects, classes));
  }
}

}  // namespace fovea
