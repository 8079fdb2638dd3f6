#include <opencv2/imgcodecs.hpp>

#include <fovea/core/base/file_handles.h>
#include <fovea/data/formats/tfrecord_schemas.h>
#include <fovea/data/image/decode.h>
#include <fovea/data/image/header.h>

namespace fovea {

namespace {

using EdgeKeys = std::array<const char*, 4>;
constexpr EdgeKeys frame_edges{"target/coordinates_x1", "target/coordinates_y1", "target/coordinates_x2",
                               "target/coordinates_y2"};
constexpr EdgeKeys object_edges{"image/object/bbox/xmin", "image/object/bbox/ymin", "image/object/bbox/xmax",
                                "image/object/bbox/ymax"};
constexpr std::array box_edges{&Box::left, &Box::top, &Box::right, &Box::bottom};

std::shared_ptr<const Shape> shape_in(const std::string& png, cv::Size size, const std::string& place) {
  const auto require_size = [&](cv::Size own) {
    if (own != size)
      throw InputError(fmt::format("{}: a mask is {} x {}, but its image is {} x {}", place, own.width, own.height,
                                   size.width, size.height));
  };
  // Other kinds of image would be decoded before their size is known.
  if (!png.starts_with("\x89PNG"))
    throw InputError(place + ": a mask is no PNG file", "image/object/mask holds a PNG for each object");
  require_size(checked_header_size(png, place).value_or(cv::Size()));
  const cv::Mat pixels = decode_with_opencv(png, place + ", a mask", cv::IMREAD_GRAYSCALE | cv::IMREAD_ANYDEPTH) != 0;
  require_size(pixels.size());
  const MaskPatch patch{
      .left = 0, .top = 0, .width = size.width, .height = size.height, .pixels = {pixels.datastart, pixels.dataend}};
  return std::make_shared<const Shape>(Shape{{}, RunMask::from_patch(patch, size.height, size.width)});
}

std::string png_of(const Shape& shape, cv::Size size) {
  cv::Mat pixels = cv::Mat::zeros(size, CV_8U);
  if (MaskPatch patch = shape.mask(size.height, size.width).to_patch(); !patch.pixels.empty())
    pixels({patch.left, patch.top, patch.width, patch.height})
        .setTo(1, cv::Mat(patch.height, patch.width, CV_8U, patch.pixels.data()));
  std::vector<uchar> bytes;
  cv::imencode(".png", pixels, bytes);
  return {bytes.begin(), bytes.end()};
}

class ExampleReader {
 public:
  ExampleReader(Example example, const std::string& place) : example_(std::move(example)), place_(place) {}

  RecordedImage run() {
    const bool is_frame = example_.texts.contains("frame/id") || example_.texts.contains("frame/encoded");
    if (!is_frame && !example_.texts.contains("image/encoded"))
      throw InputError(place_ + ": has neither frame/id nor image/encoded",
                       "Fovea reads the records of TAO's dataset_convert and of TensorFlow's object detection API");
    const std::string top = is_frame ? "frame/" : "image/";
    image_.name = example_.text(is_frame ? "frame/id" : "image/filename");
    image_.encoded = example_.text(top + "encoded");
    read_size(example_.numbers(top + "width"), example_.numbers(top + "height"));
    // Only the schema without pixels is in pixels.
    read_boxes(is_frame ? frame_edges : object_edges, /*are_shares=*/!image_.encoded.empty());
    read_classes(is_frame ? "target/object_class" : "image/object/class/text",
                 is_frame ? "target/object_class_id" : "image/object/class/label");
    read_each("target/occlusion", &LabelledObject::occlusion);
    read_each("target/truncation", &LabelledObject::truncation);
    read_each("image/object/truncated", &LabelledObject::truncation);
    read_each("image/object/difficult", &LabelledObject::difficult);
    read_each("image/object/area", &LabelledObject::area);
    read_each(example_.integers.contains("image/object/is_crowd") ? "image/object/is_crowd" : "image/object/group_of",
              &LabelledObject::crowd);
    const std::vector<std::string>& masks = example_.texts["image/object/mask"];
    require_one_each("image/object/mask", masks.size(), /*may_lack=*/true);
    for (size_t index = 0; index < masks.size(); ++index) {
      if (!masks[index].empty())
        image_.objects[index].shape = shape_in(masks[index], image_.size.value_or(cv::Size()), place_);
    }
    return std::move(image_);
  }

 private:
  void require_one_each(const std::string& key, size_t count, bool may_lack = false) const {
    if (count == image_.objects.size() || (may_lack && count == 0)) return;
    throw InputError(fmt::format("{}: {} has {} values for {} boxes", place_, key, count, image_.objects.size()),
                     "convert the dataset again");
  }

  void read_size(const std::vector<double>& width, const std::vector<double>& height) {
    if (width.size() == 1 && height.size() == 1 && width[0] >= 1 && height[0] >= 1) {
      require_sane_size(place_, static_cast<uint64_t>(std::min(width[0], 1e18)),
                        static_cast<uint64_t>(std::min(height[0], 1e18)));
      image_.size = cv::Size(static_cast<int>(width[0]), static_cast<int>(height[0]));
    } else if (!image_.encoded.empty()) {
      image_.size = upright_size(InputFile(place_, image_.encoded));
    }
  }

  void read_boxes(const EdgeKeys& keys, bool are_shares) {
    image_.objects.resize(example_.numbers(keys[0]).size());
    for (size_t edge = 0; edge < keys.size(); ++edge) {
      const std::vector<double> values = example_.numbers(keys[edge]);
      require_one_each(keys[edge], values.size());
      const double scale = !are_shares ? 1 : edge % 2 == 0 ? image_.size->width : image_.size->height;
      for (size_t index = 0; index < values.size(); ++index) {
        if (are_shares && values[index] > 2)
          throw InputError(
              fmt::format("{}: {} is {}, but must be a share of the image", place_, keys[edge], values[index]),
              "divide the pixels by the image's width or height");
        image_.objects[index].box.*box_edges[edge] =
            std::round(values[index] * scale * 1e3) / 1e3;  // less than floats resolve
      }
    }
    for (const LabelledObject& object : image_.objects)
      require_ordered(object.box, place_, fmt::format("the edges are {}", fmt::join(keys, ", ")));
  }

  void read_classes(const std::string& names_key, const std::string& ids_key) {
    image_.class_names = example_.texts[names_key];
    image_.has_names = !image_.class_names.empty();
    for (const double id : example_.numbers(ids_key)) {
      if (!(std::abs(id) < 1e15))
        throw InputError(fmt::format("{}: {} is {}, which is no class number", place_, ids_key, id));
      image_.class_ids.push_back(std::llround(id));
      if (!image_.has_names) image_.class_names.push_back(std::to_string(image_.class_ids.back()));
    }
    require_one_each(image_.has_names ? names_key : ids_key, image_.class_names.size());
    require_one_each(ids_key, image_.class_ids.size(), /*may_lack=*/true);
  }

  template <class Member>
  void read_each(const std::string& key, Member LabelledObject::* member) {
    const std::vector<double> values = example_.numbers(key);
    require_one_each(key, values.size(), /*may_lack=*/true);
    for (size_t index = 0; index < values.size(); ++index)
      image_.objects[index].*member = static_cast<Member>(values[index]);
  }

  Example example_;
  const std::string& place_;
  RecordedImage image_;
};

}  // namespace

RecordedImage from_example(Example example, const std::string& place) {
  return ExampleReader(std::move(example), place).run();
}

Example to_example(const RecordedImage& image, RecordSchema schema, int64_t id) {
  const cv::Size size = image.size.value();
  const bool is_frame = schema != RecordSchema::objects;
  const std::string top = is_frame ? "frame/" : "image/";
  Example example{.integers = {{top + "width", {size.width}}, {top + "height", {size.height}}}};
  const auto each = [&](auto& list, const auto& value_of) {
    for (const LabelledObject& object : image.objects)
      list.push_back(static_cast<std::remove_reference_t<decltype(list)>::value_type>(std::invoke(value_of, object)));
  };
  for (size_t edge = 0; edge < box_edges.size(); ++edge) {
    const double scale = schema == RecordSchema::named_frames ? 1 : edge % 2 == 0 ? size.width : size.height;
    each(example.floats[(is_frame ? frame_edges : object_edges)[edge]],
         [&](const LabelledObject& object) { return object.box.*box_edges[edge] / scale; });
  }
  example.texts[is_frame ? "frame/id" : "image/filename"] = {image.name};
  if (schema != RecordSchema::named_frames) example.texts[top + "encoded"] = {image.encoded};
  if (is_frame) {
    if (schema == RecordSchema::named_frames) example.texts["target/object_class"] = image.class_names;
    if (schema == RecordSchema::numbered_frames)
      example.floats["target/object_class_id"] = {image.class_ids.begin(), image.class_ids.end()};
    each(example.integers["target/occlusion"],
         [](const LabelledObject& object) { return std::clamp(object.occlusion, -1e9, 1e9); });
    each(example.floats["target/truncation"], &LabelledObject::truncation);
    for (const char* unknown : {"observation_angle", "world_bbox_h", "world_bbox_w", "world_bbox_l", "world_bbox_x",
                                "world_bbox_y", "world_bbox_z", "world_bbox_rot_y"})
      example.floats[std::string("target/") + unknown].resize(image.objects.size());
    return example;
  }
  example.texts["image/source_id"] = {std::to_string(id)};
  example.texts["image/format"] = {image.encoded.starts_with("\x89PNG") ? "png" : "jpeg"};
  example.texts["image/object/class/text"] = image.class_names;
  example.integers["image/object/class/label"] = image.class_ids;
  each(example.integers["image/object/is_crowd"], &LabelledObject::crowd);
  each(example.integers["image/object/difficult"], &LabelledObject::difficult);
  each(example.floats["image/object/area"],
       [](const LabelledObject& object) { return object.area.value_or(object.box.area()); });
  if (std::ranges::any_of(image.objects, [](const LabelledObject& object) { return object.shape != nullptr; }))
    each(example.texts["image/object/mask"],
         [&](const LabelledObject& object) { return object.shape ? png_of(*object.shape, size) : ""; });
  return example;
}

}  // namespace fovea
