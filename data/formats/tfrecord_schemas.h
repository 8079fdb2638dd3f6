#pragma once

#include <string>
#include <vector>

#include <fovea/data/formats/example.h>
#include <fovea/data/formats/object_format.h>

namespace fovea {

/// The three that TAO writes.
enum class RecordSchema {
  objects,         ///< that of TensorFlow's object detection API, with masks
  named_frames,    ///< without pixels
  numbered_frames  ///< with class numbers and no names
};

/// An image as one record has it.
struct RecordedImage {
  std::string name;     ///< a file's, or a frame's id without extension
  std::string encoded;  ///< empty where the pixels are in a file of their own
  std::optional<cv::Size> size;
  std::vector<LabelledObject> objects;
  std::vector<std::string> class_names;  ///< of each object; its number where the record has no names
  std::vector<int64_t> class_ids;        ///< of each object, where the record has them
  bool has_names = true;
};

/// Recognises the schema. Throws InputError, starting with `place`.
RecordedImage from_example(Example example, const std::string& place);

Example to_example(const RecordedImage& image, RecordSchema schema, int64_t id);

}  // namespace fovea
