#include <cstring>

#include <fmt/format.h>
#include <simdjson.h>

#include <fovea/core/base/digest.h>
#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/core/base/utf8.h>
#include <fovea/data/formats/coco_file.h>
#include <fovea/data/formats/object_format.h>

namespace fovea {

namespace {

namespace json = simdjson::ondemand;

/// Goes through a file once, in whatever order it has its keys.
class CocoReader {
 public:
  explicit CocoReader(const Path& path) : path_(path) {
    const InputFile file(path);
    file.require_at_most(limits::coco_bytes, "a COCO file");
    // UTF-16 and LFS pointers take the general way; the rest is read in place, which halves the peak.
    if (file.head(1).find_first_of("\xFF\xFEv") == 0) {
      text_ = read_text_file(path, limits::coco_bytes, "a COCO file");
      return;
    }
    text_ = simdjson::padded_string(file.size());
    file.read(0, text_.data(), file.size());
  }

  /// Calls `visit` on the whole document, which must be of the type `expected`.
  void read(json::json_type expected, const char* otherwise, const std::function<void(json::value)>& visit) {
    json::parser parser;
    json::document document;
    try {
      document = parser.iterate(text_);
      if (document.type() != expected) throw InputError(fmt::format("{}: {}", path_.string(), otherwise));
      visit(document.get_value());
      if (document.current_location().error() != simdjson::OUT_OF_BOUNDS)
        throw InputError(path_.string() + ": has more text after its JSON", "a COCO file is one JSON value");
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::UTF8_ERROR)
        throw InputError(path_.string() + ": is not UTF-8 text", "save it as UTF-8");
      const bool wrong_type = error.error() == simdjson::INCORRECT_TYPE || error.error() == simdjson::NUMBER_ERROR;
      if (wrong_type && !key_.empty())
        fail(fmt::format("'{}' cannot be {}", key_, valid_utf8(std::string_view(text_).substr(at_ - text_.data(), 30))),
             "see the COCO data format");
      fail(fmt::format("is cut short or not valid JSON: {}", error.what()), "export it again");
    }
  }

  void for_each_field(json::value object, const std::function<void(std::string_view, json::value)>& visit) {
    for (json::field field : object.get_object()) {
      const char* key = field.key().raw();  // simdjson 3.0 has no escaped_key
      key_ = std::string_view(key, std::strchr(key, '"'));
      at_ = field.value().raw_json_token().data();
      if (!field.value().is_null()) visit(key_, field.value());
    }
  }

  /// Tools write ids and sizes as 7, 7.0 and "7".
  int64_t integer(json::value value) {
    int64_t exact = 0;
    if (value.type() == json::json_type::number && value.is_integer() && value.get(exact) == simdjson::SUCCESS)
      return exact;
    const double whole = number(value);
    if (whole != std::floor(whole) || std::abs(whole) > 9e15)
      fail(fmt::format("'{}' is {}, not an integer", key_, whole));
    return static_cast<int64_t>(whole);
  }

  /// `text`, if given, gets an id that is no number.
  int64_t id(json::value value, std::string* text = nullptr) {
    if (value.type() != json::json_type::string) return integer(value);
    const std::string_view written = value.get_string();
    if (const auto whole = parse_integer(written)) return *whole;
    if (text != nullptr) *text = written;
    return first_text_id + static_cast<int64_t>(Digest().add(written).value() % (first_text_id / 2));
  }

  int side(json::value value) {
    const int64_t pixels = integer(value);
    if (pixels < 0 || pixels > INT32_MAX) fail(fmt::format("'{}' has {}, which is no size", key_, pixels));
    return static_cast<int>(pixels);
  }

  void read_entry_field(std::string_view key, json::value value, CocoEntry& entry) {
    if (key == "segmentation") {
      entry.shape = shape(value);
    } else if (key == "bbox") {
      entry.box = box(value);
    } else if (key == "id") {
      if (value.type() == json::json_type::number) entry.id = integer(value);
    } else if (key == "image_id") {
      entry.image_id = id(value);
    } else if (key == "category_id") {
      entry.category_id = id(value);
    } else if (key == "area") {
      entry.area = number(value);
    } else if (key == "score") {
      entry.score = number(value);
    } else if (key == "attributes" && value.type() == json::json_type::object) {
      for_each_field(value, [&](std::string_view name, json::value attribute) {
        if (name == "rotation" && attribute.type() == json::json_type::number) entry.rotation = attribute.get_double();
      });
    } else if (key == "iscrowd") {
      entry.crowd = value.type() == json::json_type::boolean ? value.get_bool().value() : integer(value) != 0;
    }
  }

  /// Names the line of the latest field.
  [[noreturn]] void fail(const std::string& problem, const std::string& hint = {}) const {
    throw InputError(fmt::format("{}: {}", place(), problem), hint);
  }

  size_t short_rings = 0;

 private:
  std::string place() const {
    if (at_ == nullptr) return path_.string();
    // Fields come in order, so the count goes on from the last place.
    line_ += std::count(text_.data() + counted_bytes_, at_, '\n');
    counted_bytes_ = at_ - text_.data();
    return fmt::format("{}:{} (byte {})", path_.string(), line_, counted_bytes_);
  }

  double number(json::value value) {
    if (value.type() != json::json_type::string) return value.get_double();
    const std::string_view text = value.get_string();
    if (const auto parsed = parse_number(text); parsed && std::isfinite(*parsed)) return *parsed;
    fail(fmt::format("'{}' is \"{}\", not a number", key_, text));
  }

  std::optional<Box> box(json::value value) {
    numbers_.clear();
    for (json::value item : value.get_array()) numbers_.push_back(number(item));
    if (numbers_.empty()) return std::nullopt;
    constexpr const char* columns = "a COCO box is [left, top, width, height]";
    if (numbers_.size() != 4) fail(fmt::format("'bbox' has {}", counted(numbers_.size(), "number")), columns);
    const Box found{.left = numbers_[0],
                    .top = numbers_[1],
                    .right = numbers_[0] + numbers_[2],
                    .bottom = numbers_[1] + numbers_[3]};
    if (!is_ordered(found)) require_ordered(found, place(), columns);
    return found;
  }

  void end_ring(Shape& shape) {
    if (numbers_.size() % 2 == 1)
      fail(fmt::format("a polygon has {} numbers", numbers_.size()), "it is x and y in turn");
    if (numbers_.size() >= 6) {
      shape.polygons.emplace_back(numbers_);
    } else if (!numbers_.empty()) {
      ++short_rings;
    }
    numbers_.clear();
  }

  void add_coordinate(json::value value) {
    if (!(std::abs(numbers_.emplace_back(number(value))) <= Polygon::max_coordinate))
      fail(fmt::format("a polygon has a corner at {}, which is no place in an image", numbers_.back()));
  }

  RunMask runs(json::value value) {
    std::vector<int> size;
    std::optional<RunMask> mask;
    for_each_field(value, [&](std::string_view key, json::value field) {
      if (key == "size") {
        for (json::value item : field.get_array()) size.push_back(side(item));
      } else if (key == "counts" && field.type() == json::json_type::string) {
        mask = RunMask::from_text(field.get_string(), 0, 0);
      } else if (key == "counts") {
        mask.emplace();
        for (json::value item : field.get_array()) mask->runs.push_back(side(item));
      }
    });
    if (!mask || size.size() != 2) fail("a run-length mask needs a valid 'counts' and a 'size' of [height, width]");
    mask->height = size[0];
    mask->width = size[1];
    if (!mask->is_complete())
      fail(fmt::format("the runs of a mask do not add up to its size of [{}, {}]", size[0], size[1]));
    return *mask;
  }

  /// Some tools write a lone polygon without the list around it.
  std::shared_ptr<const Shape> shape(json::value value) {
    if (value.type() == json::json_type::object) return std::make_shared<const Shape>(Shape{{}, runs(value)});
    Shape found;
    numbers_.clear();
    for (json::value item : value.get_array()) {
      if (item.type() != json::json_type::array) {
        add_coordinate(item);
        continue;
      }
      for (json::value coordinate : item.get_array()) add_coordinate(coordinate);
      end_ring(found);
    }
    end_ring(found);
    return found.polygons.empty() ? nullptr : std::make_shared<const Shape>(std::move(found));
  }

  Path path_;
  simdjson::padded_string text_;
  std::string_view key_;
  const char* at_ = nullptr;
  mutable ptrdiff_t counted_bytes_ = 0;
  mutable ptrdiff_t line_ = 1;
  std::vector<double> numbers_;
};

CocoImage read_coco_image(CocoReader& reader, json::value item) {
  CocoImage image;
  bool has_id = false;
  reader.for_each_field(item, [&](std::string_view key, json::value value) {
    has_id |= key == "id";
    if (key == "id") image.id = reader.id(value, &image.text_id);
    if (key == "file_name") image.file_name = value.get_string().value();
    if (key == "width") image.width = reader.side(value);
    if (key == "height") image.height = reader.side(value);
  });
  std::ranges::replace(image.file_name, '\\', '/');
  if (!has_id) reader.fail("an image has no 'id'");
  return image;
}

CocoEntry read_coco_annotation(CocoReader& reader, json::value item, int64_t position) {
  CocoEntry entry{position};
  const auto noting_errors = [&](const auto& read) {
    try {
      read();
    } catch (const InputError& error) {
      if (!entry.error) entry.error = std::make_shared<const InputError>(error);
    }
  };
  bool has_place = false;
  reader.for_each_field(item, [&](std::string_view key, json::value value) {
    has_place |= key == "bbox" || key == "segmentation";
    noting_errors([&] { reader.read_entry_field(key, value, entry); });
  });
  noting_errors([&] {
    if (entry.image_id && entry.category_id && has_place) return;
    reader.fail(
        fmt::format("annotation {} needs an 'image_id', a 'category_id' and a 'bbox' or a 'segmentation'", entry.id),
        "the file must be one of instances, not of captions");
  });
  return entry;
}

std::pair<std::string, int64_t> read_coco_category(CocoReader& reader, json::value item) {
  std::string name;
  std::optional<int64_t> id;
  reader.for_each_field(item, [&](std::string_view key, json::value value) {
    if (key == "id") id = reader.id(value);
    if (key == "name")
      name = value.type() == json::json_type::string ? std::string(trim(value.get_string().value()))
                                                     : std::to_string(reader.integer(value));
  });
  if (!id || name.empty()) reader.fail("a category needs an 'id' and a 'name'");
  return {name, *id};
}

}  // namespace

CocoFile read_coco_file(const Path& path) {
  CocoReader reader(path);
  CocoFile file;
  const auto read_section = [&](std::string_view section, json::value items) {
    if (section != "images" && section != "categories" && section != "annotations") return;
    for (json::value item : items.get_array()) {
      if (section == "images") {
        file.images.push_back(read_coco_image(reader, item));
      } else if (section == "categories") {
        file.categories.push_back(read_coco_category(reader, item));
      } else {
        file.annotations.push_back(read_coco_annotation(reader, item, std::ssize(file.annotations) + 1));
      }
    }
  };
  reader.read(json::json_type::object,
              "is no JSON object with images, annotations and categories, as COCO's labels are",
              [&](json::value root) { reader.for_each_field(root, read_section); });
  file.short_rings = reader.short_rings;
  return file;
}

std::vector<CocoResult> read_coco_results(const Path& path) {
  CocoReader reader(path);
  std::vector<CocoResult> results;
  reader.read(json::json_type::array, "is no JSON list of detections, as COCO's results are", [&](json::value root) {
    for (json::value item : root.get_array()) {
      CocoResult& result = results.emplace_back();
      reader.for_each_field(item, [&](std::string_view key, json::value value) {
        if (key == "file_name") result.file_name = value.get_string().value();
        if (key == "category") result.category = value.get_string().value();
        reader.read_entry_field(key, value, result);
      });
      if (!result.image_id || !result.category_id || !result.score || (!result.box && !result.shape)) {
        reader.fail(
            fmt::format("result {} needs an 'image_id', a 'category_id', a 'score' and a 'bbox' or a 'segmentation'",
                        results.size()));
      }
    }
  });
  return results;
}

}  // namespace fovea
