#pragma once

#include <unordered_map>

#include <fovea/data/formats/format.h>
#include <fovea/data/formats/object_options.h>

namespace fovea {

/// An object as its file has it.
struct LabelledObject {
  uint32_t name = 0;  ///< an index into `LabelledImages::names`
  Box box;
  int64_t place = 0;  ///< its line, or its id in a COCO file
  bool difficult = false;
  bool crowd = false;
  double rotation = 0;  ///< of the box about its centre, in degrees, as CVAT notes it
  double occlusion = 0;
  double truncation = 0;
  std::optional<double> area;
  std::shared_ptr<const Shape> shape;
};

struct LabelledImage {
  Path image;
  Path labels;
  std::optional<cv::Size> declared_size;
  std::optional<int64_t> id;  ///< only a COCO file has one
  std::vector<LabelledObject> objects;
  ByteSource read_image;
};

struct LabelledImages {
  std::vector<LabelledImage> images;
  std::vector<std::string> names;  ///< of the classes, as written
  /// The classes that the files declare whether or not they occur, with their ids.
  std::vector<std::pair<std::string, int64_t>> categories;

  uint32_t name_index(std::string_view name);

 private:
  std::unordered_map<std::string, uint32_t> indices_;
};

/// A format of boxes. A subclass only parses; this class checks what it found against the images, matches the classes,
/// and says what it dropped, clipped or ignored.
class ObjectFormat : public Format {
 public:
  ObjectOptions objects;

  void declare(Fields& fields) override { objects.declare(fields); }
  std::vector<std::string> tasks() const override { return {"detection"}; }
  Records read(const std::vector<Source>& sources, const DatasetOptions& options,
               const std::optional<ClassTable>& classes, Problems& problems) const override;

  /// Like `read_or_throw`, but it opens no image whose size the labels declare.
  Records read_labels(const std::vector<Source>& sources, const DatasetOptions& options,
                      const std::optional<ClassTable>& classes) const;

  /// The labels with their own names and flags, each image's true size, and rotated boxes made upright.
  LabelledImages read_as_written(const Source& source, const DatasetOptions& options) const;

 protected:
  /// Appends the images of one source; those that have `problems` are removed later. With `needs_images` false, it
  /// need not look for their files.
  virtual void parse(const Source& source, const DatasetOptions& options, bool needs_images, LabelledImages& found,
                     Problems& problems) const = 0;

 private:
  void parse_in_its_format(const Source& source, const DatasetOptions& options, bool needs_images,
                           LabelledImages& found, Problems& problems) const;
  Records read_records(const std::vector<Source>& sources, const DatasetOptions& options,
                       const std::optional<ClassTable>& classes, bool needs_images, Problems& problems) const;
};

/// Whether no edge lies before its opposite, or beyond any image.
bool is_ordered(const Box& box);
/// Throws InputError, starting with `place`, for any other box. `columns` says what order the format has.
void require_ordered(const Box& box, const std::string& place, const std::string& columns);

}  // namespace fovea
