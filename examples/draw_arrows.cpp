// Draws the dataset of keypoints.yaml: draw_arrows FOLDER
#include <filesystem>
#include <fstream>
#include <iostream>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("a folder is needed");
  const std::filesystem::path folder = argv[1];
  create_directories(folder);
  std::ofstream labels(folder / "points.txt");
  labels << "tail tip\n";
  cv::RNG random(1);
  for (int index = 0; index < 500; ++index) {
    cv::Mat image(96, 128, CV_8UC3);
    random.fill(image, cv::RNG::UNIFORM, 0, 120);
    std::array<cv::Point, 2> ends;
    while (cv::norm(ends[0] - ends[1]) < 40) {
      for (cv::Point& end : ends) end = {random.uniform(10, 118), random.uniform(10, 86)};
    }
    cv::arrowedLine(image, ends[0], ends[1], {255, 255, 255}, 3, cv::LINE_AA, 0, 0.3);
    const std::string name = std::to_string(index) + ".jpg";
    cv::imwrite(folder / name, image);
    labels << name << ' ' << ends[0].x << ' ' << ends[0].y << ' ' << ends[1].x << ' ' << ends[1].y << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
