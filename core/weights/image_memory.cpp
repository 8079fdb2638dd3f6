#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/error.h>
#include <fovea/core/weights/image_memory.h>

namespace fovea {
namespace {

constexpr size_t remembered_digits = 12;

uint64_t remembered_part(uint64_t fingerprint) { return fingerprint & ((uint64_t{1} << 4 * remembered_digits) - 1); }

}  // namespace

void ImageMemory::add(std::span<const uint64_t> fingerprints) {
  std::ranges::transform(fingerprints, std::back_inserter(values_), remembered_part);
  std::ranges::sort(values_);
  values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
  is_partial_ |= values_.size() > capacity;
  values_.resize(std::min(values_.size(), capacity));
}

void ImageMemory::add_all_of(const ImageMemory& other) {
  add(other.values_);
  is_partial_ |= other.is_partial_;
}

bool ImageMemory::contains(uint64_t fingerprint) const {
  return std::ranges::binary_search(values_, remembered_part(fingerprint));
}

std::string ImageMemory::to_text() const {
  return fmt::format("{}{:012x}", is_partial_ ? "+" : "", fmt::join(values_, ""));
}

ImageMemory ImageMemory::from_text(std::string_view text, const std::string& place) {
  ImageMemory memory;
  memory.is_partial_ = text.starts_with('+');
  text.remove_prefix(memory.is_partial_ ? 1 : 0);
  std::vector<uint64_t> values;
  for (; !text.empty(); text.remove_prefix(remembered_digits)) {
    const std::string_view word = text.substr(0, remembered_digits);
    const char* end = std::from_chars(word.begin(), word.end(), values.emplace_back(), 16).ptr;
    if (end != word.begin() + word.size() || word.size() < remembered_digits)
      throw InputError(place + ": its list of training images is damaged");
  }
  memory.add(values);
  return memory;
}

}  // namespace fovea
