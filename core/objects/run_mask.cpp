#include <cmath>
#include <numeric>

#include <fovea/core/objects/run_mask.h>

namespace fovea {

namespace {

struct SetRun {
  int64_t begin;
  int64_t end;
};

std::vector<SetRun> set_runs_of(const RunMask& mask) {
  std::vector<SetRun> found;
  found.reserve(mask.runs.size() / 2);
  int64_t position = 0;
  for (size_t index = 0; index < mask.runs.size(); position += mask.runs[index++]) {
    if (index % 2 == 1 && mask.runs[index] > 0) found.push_back({position, position + mask.runs[index]});
  }
  return found;
}

// The compressed spelling has five bits a letter, lowest first, and a sixth that says that more follow. From the fourth
// run on, it holds the signed difference to the previous run of the same value.
constexpr int bits_per_letter = 5;
constexpr int value_bits = 0x1F;
constexpr int sign_bit = 0x10;
constexpr int more_bit = 0x20;

}  // namespace

RunMask RunMask::from_changes(const std::vector<int64_t>& positions, int height, int width) {
  const int64_t total = int64_t{height} * width;
  std::vector<int64_t> kept;
  kept.reserve(positions.size() + 1);
  for (const int64_t position : positions) {
    if (!kept.empty() && kept.back() == position) {
      kept.pop_back();
    } else if (position < total) {
      kept.push_back(position);
    }
  }
  kept.push_back(total);
  RunMask mask{.height = height, .width = width, .runs = std::vector<uint32_t>(kept.size())};
  std::adjacent_difference(kept.begin(), kept.end(), mask.runs.begin());
  return mask;
}

RunMask RunMask::from_patch(const MaskPatch& patch, int height, int width) {
  std::vector<int64_t> changes;
  const int end_row = std::min(patch.top + patch.height, height);
  for (int64_t x = std::max(patch.left, 0); x < std::min(patch.left + patch.width, width); ++x) {
    bool inside = false;
    for (int64_t y = std::max(patch.top, 0); y <= end_row; ++y) {
      const bool set = y < end_row && patch.pixels[(y - patch.top) * patch.width + x - patch.left] != 0;
      if (set != inside) changes.push_back(x * height + y);
      inside = set;
    }
  }
  return from_changes(changes, height, width);
}

std::optional<RunMask> RunMask::from_text(std::string_view text, int height, int width) {
  RunMask mask{height, width};
  mask.runs.reserve(text.size());
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int code = letter - '0';
    if (code < 0 || code >= 2 * more_bit || shift > 35) return std::nullopt;
    value |= int64_t{code & value_bits} << shift;
    shift += bits_per_letter;
    if ((code & more_bit) != 0) continue;
    if ((code & sign_bit) != 0) value -= int64_t{1} << shift;
    if (mask.runs.size() > 2) value += mask.runs[mask.runs.size() - 2];
    if (value < 0 || value > UINT32_MAX) return std::nullopt;
    mask.runs.push_back(static_cast<uint32_t>(value));
    value = shift = 0;
  }
  return shift == 0 ? std::optional(mask) : std::nullopt;
}

std::string RunMask::to_text() const {
  std::string text;
  for (size_t index = 0; index < runs.size(); ++index) {
    int64_t rest = int64_t{runs[index]} - (index > 2 ? runs[index - 2] : 0);
    for (bool more = true; more;) {
      const int code = static_cast<int>(rest & value_bits);
      rest >>= bits_per_letter;
      more = rest != ((code & sign_bit) != 0 ? -1 : 0);
      text += static_cast<char>('0' + code + (more ? more_bit : 0));
    }
  }
  return text;
}

bool RunMask::is_complete() const {
  return std::accumulate(runs.begin(), runs.end(), int64_t{0}) == int64_t{height} * width;
}

int64_t RunMask::area() const {
  int64_t sum = 0;
  for (size_t index = 1; index < runs.size(); index += 2) sum += runs[index];
  return sum;
}

Box RunMask::bounds() const {
  const std::vector<SetRun> set = set_runs_of(*this);
  if (set.empty()) return {};
  int64_t top = height;
  int64_t bottom = 0;
  int64_t column_start = 0;
  for (const auto& [begin, end] : set) {
    while (begin >= column_start + height) column_start += height;
    const bool wraps = end > column_start + height;
    top = std::min(top, wraps ? 0 : begin - column_start);
    bottom = std::max(bottom, wraps ? height : end - column_start);
  }
  const int64_t left = set.front().begin / height;
  const int64_t right = (set.back().end - 1) / height + 1;
  return {.left = static_cast<double>(left),
          .top = static_cast<double>(top),
          .right = static_cast<double>(right),
          .bottom = static_cast<double>(bottom)};
}

MaskPatch RunMask::to_patch() const {
  const Box box = bounds();
  MaskPatch patch{.left = static_cast<int>(box.left),
                  .top = static_cast<int>(box.top),
                  .width = static_cast<int>(box.width()),
                  .height = static_cast<int>(box.height())};
  patch.pixels.resize(static_cast<size_t>(box.area()));
  for (const auto& [begin, end] : set_runs_of(*this)) {
    int64_t x = begin / height;
    int64_t y = begin % height;
    for (int64_t position = begin; position < end; ++position) {
      patch.pixels[(y - patch.top) * patch.width + x - patch.left] = UINT8_MAX;
      if (++y == height) {
        y = 0;
        ++x;
      }
    }
  }
  return patch;
}

int64_t shared_area(const RunMask& first, const RunMask& second) {
  const std::vector<SetRun> ones = set_runs_of(first);
  const std::vector<SetRun> others = set_runs_of(second);
  int64_t sum = 0;
  for (auto one = ones.begin(), other = others.begin(); one != ones.end() && other != others.end();) {
    sum += std::max<int64_t>(std::min(one->end, other->end) - std::max(one->begin, other->begin), 0);
    ++(one->end < other->end ? one : other);
  }
  return sum;
}

RunMask united(const RunMask& first, const RunMask& second) {
  std::vector<SetRun> all;
  std::ranges::merge(set_runs_of(first), set_runs_of(second), std::back_inserter(all), {}, &SetRun::begin,
                     &SetRun::begin);
  std::vector<int64_t> changes;
  for (const auto& [begin, end] : all) {
    if (!changes.empty() && begin <= changes.back()) {
      changes.back() = std::max(changes.back(), end);
    } else {
      changes.insert(changes.end(), {begin, end});
    }
  }
  return RunMask::from_changes(changes, first.height, first.width);
}

}  // namespace fovea
