#include <opencv2/imgproc.hpp>

#include <fovea/core/base/text.h>
#include <fovea/core/model/data_summary.h>
#include <fovea/data/image/band_survey.h>

namespace fovea {
namespace {

constexpr const char* bands_hint = "model.bands reads it whole, and 'fovea init' proposes that from the data";

/// The finite ones among some 30,000 that are spread over the band.
std::vector<double> some_values(const cv::Mat& band) {
  const int step = 1 + static_cast<int>(std::sqrt(static_cast<double>(band.total()) / 30000));
  std::vector<double> values;
  cv::Mat_<double> line;
  for (int row = 0; row < band.rows; row += step) {
    band.row(row).convertTo(line, CV_64F);
    for (int column = row / step % step; column < band.cols; column += step) {
      if (std::isfinite(line(column))) values.push_back(line(column));
    }
  }
  return values;
}

bool is_flat(const cv::Mat& band) {
  double least = 0;
  double most = 0;
  cv::minMaxLoc(band, &least, &most);
  return least == most;
}

bool is_drawn_in_alpha(const RawImage& raw) {
  const bool has_alpha = raw.pages == 1 && (raw.bands.size() == 2 || raw.bands.size() == 4);
  return has_alpha && !is_flat(raw.bands.back()) && std::all_of(raw.bands.begin(), raw.bands.end() - 1, is_flat);
}

/// Alpha is mostly clear or opaque, which a fourth measurement is not.
bool looks_like_alpha(const cv::Mat& band) {
  const int at_the_ends = cv::countNonZero(band == 0) + cv::countNonZero(band == (band.depth() == CV_8U ? 255 : 65535));
  return 2 * static_cast<size_t>(at_the_ends) > band.total();
}

bool has_further_bands(const RawImage& raw) {
  const size_t count = raw.bands.size();
  if (count == 2 || count == 4) return !is_flat(raw.bands.back()) && !looks_like_alpha(raw.bands.back());
  return count > 4 || (count == 3 && raw.is_grey);
}

/// Without the few dead or hot pixels, and without a value far from all others, which marks pixels without data.
std::pair<double, double> range_of(std::vector<double> values) {
  if (values.empty()) return {0, 0};
  std::ranges::sort(values);
  const auto first_inner = std::ranges::upper_bound(values, values.front());
  const auto after_inner = std::ranges::lower_bound(values, values.back());
  std::span<const double> kept = values;
  if (after_inner - first_inner > 1 && *(after_inner - 1) > *first_inner) {
    const double far = 4 * (*(after_inner - 1) - *first_inner);
    kept = {*first_inner - values.front() > far ? first_inner : values.begin(),
            values.back() - *(after_inner - 1) > far ? after_inner : values.end()};
  }
  const size_t outliers = kept.size() / 10000;
  return {kept[outliers], kept[kept.size() - 1 - outliers]};
}

/// The least and the most value of any patch. Small objects hide from a sample, and single hot pixels from this.
std::array<double, 2> extremes_of(const cv::Mat& band) {
  cv::Mat values;
  band.convertTo(values, CV_32F);
  const cv::Mat is_finite = cv::abs(values) < 1e30;
  cv::Mat is_inside;
  cv::erode(is_finite, is_inside, {});
  values.setTo(0, ~is_finite);
  cv::medianBlur(values.clone(), values, 3);
  std::array<double, 2> extremes{NAN, NAN};
  if (cv::countNonZero(is_inside) > 0)
    cv::minMaxLoc(values, extremes.data(), &extremes[1], nullptr, nullptr, is_inside);
  return extremes;
}

std::pair<double, double> range_with_extremes(const std::vector<double>& values, std::vector<double> extremes) {
  const auto [low, high] = range_of(values);
  // Any of the sample's own ends that its range leaves out marks pixels without data, if it is frequent.
  const auto marks_no_data = [&, usual = std::pair(low, high)](double value) {
    const bool is_outside = value < usual.first || value > usual.second;
    return std::isnan(value) || (is_outside && 1000 * std::ranges::count(values, value) > std::ssize(values));
  };
  std::erase_if(extremes, marks_no_data);
  extremes.insert(extremes.end(), {low, high});
  return {std::ranges::min(extremes), std::ranges::max(extremes)};
}

std::optional<PixelLoss> flattening_of(const RawImage& raw) {
  constexpr double least_levels = 64;
  const int depth = raw.bands[0].depth();
  if (depth == CV_8U) return std::nullopt;
  std::vector<double> values;
  for (const cv::Mat& band : std::span(raw.bands).first(raw.bands.size() < 3 ? 1 : 3))
    std::ranges::copy(some_values(band), std::back_inserter(values));
  const auto [low, high] = range_of(values);
  const double levels = std::ceil((high - low) / 256);
  if (low == high || (depth == CV_16U && levels >= least_levels)) return std::nullopt;
  return PixelLoss{
      .kind = "images that 8 bits flatten",
      .what =
          fmt::format("has {} values from {} to {}, which 8-bit RGB {}", depth_in_words(depth), low, high,
                      depth == CV_16U ? "flattens to " + counted(static_cast<size_t>(levels), "level") : "cannot hold"),
      .hint = bands_hint};
}

std::optional<PixelLoss> clipping_of(const RawImage& raw, const std::vector<experimental::Band>& bands) {
  for (const experimental::Band& band : bands) {
    if (band.number > std::ssize(raw.bands)) continue;
    const std::vector<double> values = some_values(raw.bands[band.number - 1]);
    const auto outside =
        std::ranges::count_if(values, [&](double value) { return value < band.low || value > band.high; });
    if (4 * outside <= 3 * std::ssize(values)) continue;
    const auto [low, high] = range_of(values);
    return PixelLoss{
        .kind = "images outside the model's range",
        .what = fmt::format("has values from {} to {} in band {}, and most are outside the model's {} to {}", low, high,
                            band.number, band.low, band.high),
        .hint = "they are clipped; check model.band_low and model.band_high, and how the image was saved"};
  }
  return std::nullopt;
}

/// To four digits of the range's width, and outwards.
std::pair<double, double> rounded_range(double low, double high) {
  if (high <= low) return {low, low + 1};
  const double parts = std::pow(10, std::max(3 - std::floor(std::log10(high - low)), 0.0));
  return {std::floor(low * parts) / parts, std::ceil(high * parts) / parts};
}

}  // namespace

std::optional<PixelLoss> loss_in_reading(const RawImage& raw, const std::vector<experimental::Band>& bands) {
  if (!bands.empty()) return clipping_of(raw, bands);
  if (const int pages = raw.pages + raw.unread_pages; pages > 1)
    return PixelLoss{
        .kind = "images with pages that are not read",
        .what = fmt::format("has {} pages, and only the first is read", pages),
        .hint = "model.bands counts on through the pages of one size; 'fovea init' proposes it from the data"};
  if (is_drawn_in_alpha(raw))
    return PixelLoss{.kind = "images that are drawn in alpha",
                     .what = "is blank without its alpha, which is not read",
                     .hint = bands_hint};
  if (has_further_bands(raw))
    return PixelLoss{.kind = "images with bands that are not read",
                     .what = fmt::format("has {} bands, and only the first {} read", raw.bands.size(),
                                         raw.bands.size() == 2 || raw.bands.size() == 3 ? "is" : "three are"),
                     .hint = bands_hint};
  return flattening_of(raw);
}

void BandProposal::add(const RawImage& raw) {
  std::vector<int> depths;
  for (const cv::Mat& band : raw.bands) depths.push_back(band.depth());
  if (images_++ == 0) depths_ = depths;
  is_uniform_ &= depths == depths_;
  if (!is_uniform_) return;
  drawings_in_alpha_ += is_drawn_in_alpha(raw) ? 1 : 0;
  deep_images_ += depths[0] != CV_8U || raw.pages > 1 || has_further_bands(raw) ? 1 : 0;
  values_.resize(depths.size());
  extremes_.resize(depths.size());
  for (size_t index = 0; index < depths.size(); ++index) {
    std::ranges::copy(some_values(raw.bands[index]), std::back_inserter(values_[index]));
    std::ranges::copy(extremes_of(raw.bands[index]), std::back_inserter(extremes_[index]));
  }
}

std::vector<experimental::Band> BandProposal::bands() const {
  constexpr int most_bands = 128;
  const bool only_alpha = 2 * drawings_in_alpha_ > images_;
  if (!is_uniform_ || (!only_alpha && 2 * deep_images_ <= images_)) return {};
  const int count = static_cast<int>(depths_.size());
  std::vector<experimental::Band> all;
  for (int index = only_alpha ? count - 1 : 0; index < count; index += (count + most_bands - 1) / most_bands) {
    const auto [least, most] = range_with_extremes(values_[index], extremes_[index]);
    const bool is_bytes = depths_[index] == CV_8U;
    const auto [low, high] = is_bytes ? std::pair(0.0, 255.0) : rounded_range(least, most);
    all.push_back({.number = index + 1, .low = low, .high = high});
  }
  return all;
}

std::string BandProposal::describe() const {
  return fmt::format("{} of {} samples", counted(depths_.size(), "band"), depth_in_words(depths_.at(0)));
}

}  // namespace fovea
