#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/yolo_lines.h>

namespace fovea {
namespace {

constexpr const char* yolo_fields =
    "a YOLO line is a class number, then a box's centre x, centre y, width and height or a polygon's corners, all from "
    "0 to 1 and parted by spaces";
constexpr const char* keep_the_boxes = "to train on the boxes, keep the first five numbers of each line";

std::vector<std::string> words_of_line(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// A box, and then x, y and perhaps a visibility of 0, 1 or 2 for each point. The points lie about the box; its size,
/// taken for a point as a polygon's second corner would be, does not.
bool are_keypoints(const std::vector<double>& numbers, size_t stride) {
  if (numbers.size() < 4 + stride || (numbers.size() - 4) % stride != 0) return false;
  const auto is_at_box = [&](double x, double y) {
    return std::abs(x - numbers[0]) <= 0.6 * numbers[2] && std::abs(y - numbers[1]) <= 0.6 * numbers[3];
  };
  for (size_t at = 4; at < numbers.size(); at += stride) {
    const bool is_unlabelled = numbers[at] <= 0 && numbers[at + 1] <= 0;
    if (stride == 3 && numbers[at + 2] != 0 && numbers[at + 2] != 1 && numbers[at + 2] != 2) return false;
    if (!is_unlabelled && !is_at_box(numbers[at], numbers[at + 1])) return false;
  }
  return stride == 3 || !is_at_box(numbers[2], numbers[3]);
}

}  // namespace

Box YoloLine::bounds() const {
  if (is_box())
    return {.left = numbers[0] - numbers[2] / 2,
            .top = numbers[1] - numbers[3] / 2,
            .right = numbers[0] + numbers[2] / 2,
            .bottom = numbers[1] + numbers[3] / 2};
  Box box{.left = INFINITY, .top = INFINITY, .right = -INFINITY, .bottom = -INFINITY};
  for (size_t at = 0; at < numbers.size(); at += 2)
    box =
        box.joined_with({.left = numbers[at], .top = numbers[at + 1], .right = numbers[at], .bottom = numbers[at + 1]});
  return box;
}

YoloLine parse_yolo_line(const std::string& line, const std::string& place) {
  const auto refuse = [&](const std::string& problem, const char* hint) {
    throw InputError(fmt::format("{}: {}", place, problem), hint);
  };
  const std::vector<std::string> words = words_of_line(line);
  if (words.size() < 5) refuse("has " + counted(words.size(), "field"), yolo_fields);
  if (words.size() == 10 && !parse_number(words[8]))
    refuse("is a rotated box as DOTA writes them, which Fovea does not read", "export upright boxes or polygons");
  const std::optional<int64_t> number = parse_integer(words[0]);
  if (number < 0) refuse(fmt::format("starts with '{}', which is no class number", words[0]), yolo_fields);

  YoloLine parsed{.class_number = *number};
  for (const std::string& word : std::span(words).subspan(1)) {
    const std::optional<double> value = parse_number(word);
    if (!value)
      refuse(fmt::format("field {} is '{}', not a number", parsed.numbers.size() + 2, word),
             "write numbers as in 0.25, with no comma or quotes");
    parsed.numbers.push_back(*value);
  }
  if (words.size() == 6)
    refuse("has a sixth field, which may be a score, a track's id or the angle of a rotated box",
           "rotated boxes are not read; for the others, keep the first five numbers of each line");
  if (are_keypoints(parsed.numbers, 3) && (words.size() % 2 == 0 || std::ranges::count(parsed.numbers, 2) > 0))
    refuse("has keypoints, which Fovea does not read", keep_the_boxes);
  if (words.size() % 2 == 0)
    refuse(fmt::format("has {} fields, which are neither a box nor a polygon, and may be keypoints or end in a score",
                       words.size()),
           yolo_fields);
  for (const double value : parsed.numbers) {
    if (value < -0.5 || value > 1.5)
      refuse(fmt::format("has {}, which is no share of the image, and may be in pixels or percent", value),
             yolo_fields);
  }
  if (parsed.is_box() && std::min(parsed.numbers[2], parsed.numbers[3]) < 0)
    refuse(fmt::format("the box's size is {} x {}", parsed.numbers[2], parsed.numbers[3]), yolo_fields);
  return parsed;
}

bool looks_like_yolo(const std::string& line) {
  const std::vector<std::string> words = words_of_line(line);
  if (words.size() < 5 || !parse_integer(words[0])) return false;
  const auto is_small = [](const std::string& word) { return std::abs(parse_number(word).value_or(INFINITY)) <= 2; };
  return (words.size() != 15 && words.size() != 16) || std::all_of(words.begin() + 1, words.end(), is_small);
}

void YoloCensus::Tally::note(bool holds, const std::string& place) {
  if (holds && (count++ == 0 || place < first)) first = place;
}

void YoloCensus::add(const YoloLine& line, const std::string& place) {
  const std::vector<double>& at = line.numbers;
  const auto is_close = [](double one, double other) { return std::abs(one - other) < 2e-3; };
  const bool is_parallelogram =
      at.size() == 8 && is_close(at[0] + at[4], at[2] + at[6]) && is_close(at[1] + at[5], at[3] + at[7]);
  const Box box = line.bounds();

  const std::scoped_lock lock(mutex_);
  ++lines_;
  lengths_.insert(at.size());
  keypoints_.note(are_keypoints(at, 2) || are_keypoints(at, 3), place);
  parallelograms_.note(is_parallelogram, place);
  slanted_.note(is_parallelogram && !is_close(at[0], at[2]) && !is_close(at[1], at[3]), place);
  if (!line.is_box()) return;
  past_edge_.note(std::min(box.left, box.top) < -0.02 || std::max(box.right, box.bottom) > 1.02, place);
  two_corners_.note(at[0] < at[2] && at[1] < at[3], place);
  corner_and_size_.note(std::max(at[0] + at[2], at[1] + at[3]) < 1.005, place);
}

void YoloCensus::require_boxes_or_polygons(bool takes_rotated_boxes) const {
  const std::scoped_lock lock(mutex_);
  if (lengths_.size() != 1) return;
  if (2 * keypoints_.count > lines_)
    throw InputError(keypoints_.first + ": has keypoints, like the other lines, and Fovea does not read those",
                     keep_the_boxes);
  if (!takes_rotated_boxes && slanted_.count > 0 && 2 * parallelograms_.count > lines_)
    throw InputError(
        slanted_.first + ": is a rotated box, like the other lines, and no network of Fovea's predicts an angle",
        "set dataset.rotated_as_polygons: true to learn the upright boxes around them, or their masks");
  if (past_edge_.count < 2 || 10 * past_edge_.count < lines_) return;
  if (two_corners_.count == lines_ || (corner_and_size_.count == lines_ && lines_ >= 20))
    throw InputError(fmt::format("{}: the box passes the image's edge, as {} of {} do, but all fit as {}",
                                 past_edge_.first, past_edge_.count, lines_,
                                 two_corners_.count == lines_ ? "two corners" : "a top left corner and a size"),
                     yolo_fields);
}

}  // namespace fovea
