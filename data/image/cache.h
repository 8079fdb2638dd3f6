#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include <fovea/data/image/jpeg.h>
#include <fovea/data/image/raw_image.h>

namespace fovea {

/// Decoded images in memory, up to a budget of pixel bytes. Nothing is evicted: under shuffling, no image is likelier
/// to come next than another. It is thread-safe, and never changes what an image looks like.
class ImageCache {
 public:
  struct Entry {
    std::optional<JpegHeader> jpeg;
    std::map<int, cv::Mat> by_shrink;  ///< whole images, as stored; never written to
    std::shared_ptr<const RawImage> raw;
  };

  explicit ImageCache(size_t budget_bytes) : budget_(budget_bytes) {}

  std::optional<Entry> find(const Path& path) const;
  bool has_room_for(cv::Size size) const;
  /// Does nothing where the budget would be passed.
  void insert(const Path& path, const std::optional<JpegHeader>& jpeg, int shrink, const cv::Mat& pixels);
  void insert(const Path& path, const std::shared_ptr<const RawImage>& raw);
  size_t used_bytes() const;

 private:
  size_t budget_;
  mutable std::mutex mutex_;
  size_t used_ = 0;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace fovea
