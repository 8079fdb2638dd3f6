#pragma once

#include <optional>

#include <fovea/core/model/input.h>
#include <fovea/data/image/raw_image.h>

namespace fovea {

// What the values of images tell about how to read them.

/// Something that a network does not get to see of an image.
struct PixelLoss {
  std::string kind;  ///< a heading, such as "images with bands that are not read"
  std::string what;  ///< goes on from the file's name
  std::string hint;
};

/// When it is read as `bands`, or as 8-bit RGB without those.
std::optional<PixelLoss> loss_in_reading(const RawImage& raw, const std::vector<experimental::Band>& bands);

/// Finds the bands and ranges that keep all of a dataset's signal, from some of its images.
class BandProposal {
 public:
  void add(const RawImage& raw);
  /// Empty where 8-bit RGB serves, or where the images differ in their bands.
  std::vector<experimental::Band> bands() const;
  /// "5 bands of 16-bit samples".
  std::string describe() const;

 private:
  size_t images_ = 0;
  size_t deep_images_ = 0;
  size_t drawings_in_alpha_ = 0;
  std::vector<int> depths_;  ///< of the first image's bands
  bool is_uniform_ = true;
  std::vector<std::vector<double>> values_;  ///< by band, like the next
  std::vector<std::vector<double>> extremes_;
};

}  // namespace fovea
