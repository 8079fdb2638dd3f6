#include <fmt/format.h>
#include <pugixml.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/core/base/utf8.h>
#include <fovea/data/formats/label_files.h>
#include <fovea/data/formats/voc.h>
#include <fovea/data/layouts/finders.h>
#include <fovea/data/unicode.h>

namespace fovea {

namespace {

/// Empty for UTF-8, and where there is none.
std::string declared_encoding(const std::string& xml) {
  static const std::regex declaration(R"(^\s*<\?xml[^>]*encoding\s*=\s*["']([-\w]+))");
  const std::string start = xml.substr(0, 200);
  std::smatch found;
  return std::regex_search(start, found, declaration) && lowercase(found.str(1)) != "utf-8" ? found.str(1) : "";
}

class VocFile {
 public:
  explicit VocFile(const Path& path)
      : path_(path), text_(read_text_file(path, limits::label_file_bytes, "a VOC file")) {
    // Tools declare an encoding and then write UTF-8, so the declaration counts only for other bytes.
    if (valid_utf8(text_) != text_) {
      try {
        if (const std::string encoding = declared_encoding(text_); !encoding.empty())
          text_ = decoded_from(encoding, text_, path.string());
      } catch (const InputError& error) {
        undecodable_ = error;  // which matters only if a name needs it
      }
    }
    for (size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1))
      line_ends_.push_back(static_cast<ptrdiff_t>(end));
  }

  void read_into(LabelledImage& image, LabelledImages& found, Problems& problems) const {
    if (std::ranges::all_of(lines_of(text_), &std::string::empty)) return;
    pugi::xml_document document;
    if (const auto parsed = document.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
        !parsed) {
      throw InputError(fmt::format("{}: is not valid XML: {}", place_at(parsed.offset), parsed.description()),
                       "repair it, or export it again");
    }
    const pugi::xml_node root = document.child("annotation");
    if (!root) {
      throw InputError(fmt::format("{}: starts with <{}>, but a VOC file with <annotation>", path_.string(),
                                   document.document_element().name()),
                       "export the labels as Pascal VOC");
    }
    if (const pugi::xml_node second = root.next_sibling("annotation"))
      throw InputError(place_at(second.offset_debug()) + ": starts a second <annotation>",
                       "put all of an image's objects into one");
    // Some tools write 0 for a size that they do not know.
    const pugi::xml_node size = root.child("size");
    const auto side = [&](const char* name) {
      return static_cast<int>(std::clamp(number_in(size, name).value_or(0), 0.0, 1e9));
    };
    if (side("width") > 0 && side("height") > 0) image.declared_size = cv::Size(side("width"), side("height"));
    size_t bad_objects = 0;
    for (const pugi::xml_node object : root.children("object")) {
      const bool is_good = problems.attempt(kinds::unreadable_labels, image.image, [&] {
        // Some tools put all boxes of a class into one object.
        pugi::xml_node box = object.child("bndbox");
        do {
          image.objects.push_back(object_of(object, box, found));
        } while ((box = box.next_sibling("bndbox")));
      });
      if (!is_good && ++bad_objects == max_problems_per_file) break;
    }
  }

 private:
  int64_t line_at(ptrdiff_t offset) const {
    return 1 + (std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
  }
  std::string place_at(ptrdiff_t offset) const { return fmt::format("{}:{}", path_.string(), line_at(offset)); }

  /// Nothing where the element is missing or empty.
  std::optional<double> number_in(const pugi::xml_node& parent, const char* name) const {
    const std::string text = lowercase(trim(parent.child(name).text().get()));
    if (text.empty() || text == "unspecified") return std::nullopt;
    if (text == "true" || text == "false") return text == "true" ? 1 : 0;
    if (const auto number = parse_number(text)) return number;
    throw InputError(
        fmt::format("{}: <{}> is '{}', not a number", place_at(parent.child(name).offset_debug()), name, text),
        "write numbers as in 12.5, with no comma");
  }

  LabelledObject object_of(const pugi::xml_node& object, const pugi::xml_node& edges, LabelledImages& found) const {
    const std::string place = place_at(object.offset_debug());
    const std::string_view name = trim(object.child("name").text().get());
    if (name.empty()) throw InputError(place + ": the object has no <name>", "give it its class");
    if (valid_utf8(name) != name && undecodable_) throw InputError(*undecodable_);
    if (valid_utf8(name) != name)
      throw InputError(place + ": the object's <name> is not UTF-8",
                       "declare the file's encoding in its first line, or save it as UTF-8");
    for (const pugi::xml_node other : object.children("name")) {
      if (trim(other.text().get()) != name)
        throw InputError(place + ": the object has several different <name>s", "give each box an <object> of its own");
    }
    const auto edge = [&](const char* key) {
      if (const auto value = number_in(edges, key)) return *value;
      throw InputError(fmt::format("{}: the object has no <bndbox> with <{}>", place, key),
                       "rotated boxes and polygons are not read from VOC files");
    };
    Box box{.left = edge("xmin"), .top = edge("ymin"), .right = edge("xmax"), .bottom = edge("ymax")};
    require_ordered(box, place, "xmin and ymin are the left and top edges, xmax and ymax the right and bottom ones");
    // Equal edges are what a stray click leaves, and stay empty.
    if (!box.is_empty()) box = {.left = box.left - 1, .top = box.top - 1, .right = box.right, .bottom = box.bottom};
    // CVAT writes a turned box as an upright one with an attribute.
    double rotation = 0;
    for (const pugi::xml_node attribute : object.child("attributes").children("attribute")) {
      if (trim(attribute.child("name").text().get()) == "rotation")
        rotation = number_in(attribute, "value").value_or(0);
    }
    return {.name = found.name_index(name),
            .box = box,
            .place = line_at(object.offset_debug()),
            .difficult = number_in(object, "difficult").value_or(0) != 0,
            .rotation = rotation,
            .occlusion = number_in(object, "occluded").value_or(0),
            .truncation = number_in(object, "truncated").value_or(0)};
  }

  Path path_;
  std::string text_;
  std::optional<InputError> undecodable_;
  std::vector<ptrdiff_t> line_ends_;
};

}  // namespace

void VocFormat::parse(const Source& source, const DatasetOptions& options, bool, LabelledImages& found,
                      Problems& problems) const {
  const auto parse_file = [&](LabelledImage& image, LabelledImages& own) {
    VocFile(image.labels).read_into(image, own, problems);
  };
  read_label_files(pair_label_files(source, options, objects, ".xml", problems), parse_file, found, problems);
}

FoundLayout VocFormat::find_layout(const FileListing& listing, const std::string&) const {
  return {discovery::find_paired_folders(listing, discovery::LabelFiles::voc)};
}

}  // namespace fovea
