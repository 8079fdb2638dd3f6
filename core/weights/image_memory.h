#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fovea {

/// The images that a model has trained on, by their fingerprints.
///
/// It keeps 48 bits of each, so among a million remembered and a million new images, one false match has a chance of
/// 0.4%. Beyond a million images it keeps those with the lowest values, which are a random sample.
class ImageMemory {
 public:
  void add(std::span<const uint64_t> fingerprints);
  void add_all_of(const ImageMemory& other);
  bool contains(uint64_t fingerprint) const;
  bool empty() const { return values_.empty(); }
  /// Whether the model may have trained on images that are not here.
  bool is_partial() const { return is_partial_; }
  void mark_as_partial() { is_partial_ = true; }

  /// Twelve hex digits an image, ascending, after a "+" where it is partial.
  std::string to_text() const;
  /// Throws InputError, which starts with `place`, for any other text.
  static ImageMemory from_text(std::string_view text, const std::string& place);

 private:
  static constexpr size_t capacity = 1'000'000;

  std::vector<uint64_t> values_;  ///< ascending
  bool is_partial_ = false;
};

}  // namespace fovea
