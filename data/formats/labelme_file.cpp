#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/core/io/base64.h>
#include <fovea/core/objects/shape.h>
#include <fovea/data/formats/labelme_file.h>
#include <fovea/data/image/decode.h>

namespace fovea {
namespace {

using ShapeKind = LabelmeShape::Kind;

std::string text_under(const Tree& map, const char* key) {
  const Tree* value = map.find(key);
  return value != nullptr && value->is_scalar() ? value->text() : "";
}

std::vector<std::pair<std::string, bool>> flags_under(const Tree& owner, const std::string& place) {
  std::vector<std::pair<std::string, bool>> flags;
  const Tree* map = owner.find("flags");
  for (size_t index = 0; map != nullptr && index < map->keys().size(); ++index) {
    const std::string value = lowercase(map->items()[index].text());
    const bool is_on = value == "true" || value == "1";
    if (!is_on && value != "false" && value != "0" && !map->items()[index].is_null())
      throw InputError(fmt::format("{}: the flag '{}' is neither true nor false", place, map->keys()[index]));
    flags.emplace_back(trim(map->keys()[index]), is_on);
  }
  return flags;
}

std::vector<cv::Point2d> points_under(const Tree& shape, const std::string& place) {
  std::vector<cv::Point2d> points;
  const Tree* list = shape.find("points");
  for (const Tree& point : list != nullptr ? std::span(list->items()) : std::span<const Tree>()) {
    const auto coordinate = [&](size_t axis) {
      const std::optional<double> value =
          point.items().size() == 2 ? parse_number(point.items()[axis].text()) : std::nullopt;
      if (value && std::abs(*value) <= Polygon::max_coordinate) return *value;
      throw InputError(
          fmt::format("{}: has the point {}, which is no place in an image", place, to_json(point).substr(0, 60)),
          "a point is [x, y], in pixels");
    };
    points.emplace_back(coordinate(0), coordinate(1));
  }
  return points;
}

std::string bytes_of_base64(const std::string& text, const std::string& place, const char* key) {
  // Some tools write a data address, whose content follows a comma.
  const std::optional<std::string> bytes = from_base64(std::string_view(text).substr(text.find(',') + 1));
  if (!bytes || bytes->empty())
    throw InputError(fmt::format("{}: its '{}' is not an image in Base64", place, key), "save it again with labelme");
  return *bytes;
}

LabelmeShape read_labelme_shape(const Tree& written, const std::string& place) {
  struct Rule {
    ShapeKind kind;
    size_t least_points;
  };
  static const std::map<std::string, Rule> rules{{"", {ShapeKind::polygon, 1}},
                                                 {"polygon", {ShapeKind::polygon, 1}},
                                                 {"oriented_rectangle", {ShapeKind::polygon, 4}},
                                                 {"rotation", {ShapeKind::polygon, 4}},
                                                 {"rectangle", {ShapeKind::rectangle, 2}},
                                                 {"circle", {ShapeKind::circle, 2}},
                                                 {"line", {ShapeKind::line, 2}},
                                                 {"linestrip", {ShapeKind::line, 2}},
                                                 {"point", {ShapeKind::points, 1}},
                                                 {"points", {ShapeKind::points, 1}},
                                                 {"mask", {ShapeKind::mask, 2}}};
  const std::string type = text_under(written, "shape_type");
  const auto rule = rules.find(type);
  if (rule == rules.end())
    throw InputError(fmt::format("{}: is a '{}', which is not read", place, type),
                     "draw it as a polygon, rectangle, circle, line, point or mask");
  LabelmeShape shape{.label = std::string(trim(text_under(written, "label"))),
                     .kind = rule->second.kind,
                     .points = points_under(written, place),
                     .group = text_under(written, "group_id")};
  if (shape.label.empty()) throw InputError(place + ": has no label", "give it its class");
  if (shape.points.size() < rule->second.least_points)
    throw InputError(fmt::format("{}: has {}, too few for a {}", place, counted(shape.points.size(), "point"),
                                 type.empty() ? "polygon" : type),
                     "draw it again, or remove it");
  for (const auto& [name, is_on] : flags_under(written, place)) {
    if (is_on) shape.flags.insert(lowercase(name));
  }
  if (shape.kind == ShapeKind::mask)
    shape.mask =
        decode_with_opencv(bytes_of_base64(text_under(written, "mask"), place, "mask"), place, cv::IMREAD_GRAYSCALE);
  return shape;
}

}  // namespace

Box LabelmeShape::bounds() const {
  Box box{.left = INFINITY, .top = INFINITY, .right = -INFINITY, .bottom = -INFINITY};
  for (const cv::Point2d& point : points)
    box = box.joined_with({.left = point.x, .top = point.y, .right = point.x, .bottom = point.y});
  return box;
}

// labelme draws with Pillow, which cuts off the fractions of a point and includes the outline.
RunMask LabelmeShape::pixels(cv::Size size) const {
  constexpr int pen = 5;
  const auto pixel_at = [](cv::Point2d point) {
    return cv::Point(static_cast<int>(point.x), static_cast<int>(point.y));
  };
  const double radius = kind == Kind::circle ? cv::norm(points[1] - points[0]) : 0;
  const Box box = bounds();
  const cv::Point first = pixel_at({box.left, box.top});
  const cv::Point last = kind == Kind::mask ? first + cv::Point(mask.size()) : pixel_at({box.right, box.bottom});
  const cv::Point margin = cv::Point(1, 1) * (pen + 2 + static_cast<int>(radius));
  const cv::Rect place = cv::Rect(first - margin, last + margin) & cv::Rect({}, size);
  MaskPatch patch{.left = place.x,
                  .top = place.y,
                  .width = place.width,
                  .height = place.height,
                  .pixels = std::vector<uint8_t>(place.area())};
  if (place.empty() || (kind == Kind::polygon && points.size() < 3))
    return RunMask::from_changes({}, size.height, size.width);

  cv::Mat canvas(place.size(), CV_8U, patch.pixels.data());
  std::vector<cv::Point> corners;
  for (const cv::Point2d& point : points) corners.push_back(pixel_at(point) - place.tl());
  const auto fill_where = [&](const auto& is_inside) {
    for (int y = 0; y < canvas.rows; ++y) {
      for (int x = 0; x < canvas.cols; ++x) canvas.at<uchar>(y, x) = is_inside(cv::Point(x, y) + place.tl()) ? 1 : 0;
    }
  };
  if (kind == Kind::polygon) cv::fillPoly(canvas, std::vector<std::vector<cv::Point>>{corners}, 1);
  if (kind == Kind::rectangle) cv::rectangle(canvas, first - place.tl(), last - place.tl(), 1, cv::FILLED);
  if (kind == Kind::circle) {
    const cv::Point2d near = pixel_at(points[0] - cv::Point2d(radius, radius));
    const cv::Point2d far = pixel_at(points[0] + cv::Point2d(radius, radius));
    const cv::Point2d centre = (near + far) / 2;
    const cv::Point2d half = (far - near + cv::Point2d(1, 1)) / 2;
    fill_where(
        [&](cv::Point pixel) { return std::hypot((pixel.x - centre.x) / half.x, (pixel.y - centre.y) / half.y) <= 1; });
  }
  if (kind == Kind::mask)
    fill_where([&](cv::Point pixel) {
      return cv::Rect(first, mask.size()).contains(pixel) && mask.at<uchar>(pixel - first) != 0;
    });
  for (size_t index = 0; index < corners.size(); ++index) {
    if (kind == Kind::points) cv::circle(canvas, corners[index], pen, 1, cv::FILLED);
    if (kind != Kind::line || index == 0 || corners[index] == corners[index - 1]) continue;
    const cv::Point2d along = corners[index] - corners[index - 1];
    const cv::Point across = cv::Point2d(-along.y, along.x) * ((pen - 0.5) / cv::norm(along));
    const std::vector stroke{corners[index - 1] + across, corners[index] + across, corners[index] - across,
                             corners[index - 1] - across};
    cv::fillPoly(canvas, std::vector<std::vector<cv::Point>>{stroke}, 1);
  }
  return RunMask::from_patch(patch, size.height, size.width);
}

std::string LabelmeFile::embedded_image(const Path& path) const {
  return bytes_of_base64(image_data, path.string(), "imageData");
}

std::optional<LabelmeFile> read_labelme_file(const Path& path) {
  const Tree content = parse_json(read_text_file(path, limits::image_bytes, "a labelme file"), path.string());
  const Tree* shapes = content.find("shapes");
  if (shapes == nullptr || (content.find("imagePath") == nullptr && content.find("imageData") == nullptr &&
                            content.find("imageWidth") == nullptr))
    return std::nullopt;
  if (!shapes->is_list() && !shapes->is_null())
    throw InputError(path.string() + ": its 'shapes' are no list", "save it again with labelme");

  LabelmeFile file{.image_path = text_under(content, "imagePath"),
                   .image_data = text_under(content, "imageData"),
                   .flags = flags_under(content, path.string())};
  const auto side = [&](const char* key) {
    return static_cast<int>(std::clamp(parse_number(text_under(content, key)).value_or(0), 0.0, 1e9));
  };
  if (side("imageWidth") > 0 && side("imageHeight") > 0) file.size = cv::Size(side("imageWidth"), side("imageHeight"));
  for (const Tree& shape : shapes->items())
    file.shapes.push_back(
        read_labelme_shape(shape, fmt::format("{}, shape {}", path.string(), file.shapes.size() + 1)));
  return file;
}

}  // namespace fovea
