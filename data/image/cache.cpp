#include <fovea/data/image/cache.h>

namespace fovea {
namespace {

size_t rgb_bytes(cv::Size size) { return size_t{3} * size.width * size.height; }

}  // namespace

std::optional<ImageCache::Entry> ImageCache::find(const Path& path) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(path.native());
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

bool ImageCache::has_room_for(cv::Size size) const { return used_bytes() + rgb_bytes(size) <= budget_; }

void ImageCache::insert(const Path& path, const std::optional<JpegHeader>& jpeg, int shrink, const cv::Mat& pixels) {
  const std::scoped_lock lock(mutex_);
  if (used_ + rgb_bytes(pixels.size()) > budget_) return;
  Entry& entry = entries_[path.native()];
  entry.jpeg = jpeg;
  if (entry.by_shrink.emplace(shrink, pixels).second) used_ += rgb_bytes(pixels.size());
}

void ImageCache::insert(const Path& path, const std::shared_ptr<const RawImage>& raw) {
  const std::scoped_lock lock(mutex_);
  if (used_ + raw->bytes() > budget_) return;
  if (!std::exchange(entries_[path.native()].raw, raw)) used_ += raw->bytes();
}

size_t ImageCache::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

}  // namespace fovea
