#pragma once

#include <string>
#include <vector>

#include <fovea/data/formats/example.h>
#include <fovea/data/formats/object_format.h>

namespace fovea {

/// `objects` is that of TAO's Mask R-CNN and of TensorFlow's object detection API. `detectnet`, which TAO's Faster
/// R-CNN has too, holds no pixels. `ssd` holds class numbers and no names.
enum class RecordSchema { objects, detectnet, ssd };
inline std::vector<std::string> choice_names(RecordSchema) { return {"objects", "detectnet", "ssd"}; }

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
