#pragma once

#include <memory>

#include <fovea/core/objects/shape.h>

namespace fovea {

/// The label of an ignored region that holds for every class, such as KITTI's DontCare.
inline constexpr int64_t any_class = -1;

struct Object {
  /// Only `wanted` objects are learnt and must be found. A detection that matches a `difficult` one, or lies inside a
  /// `crowd`, is neither right nor wrong.
  enum class Role { wanted, difficult, crowd };

  Box box;
  int64_t label = any_class;
  Role role = Role::wanted;
  double area = 0;                     ///< which decides whether it is small, medium or large
  std::shared_ptr<const Shape> shape;  ///< null where only the box is known
};

/// All that is labelled in one image, in its own upright pixels.
struct Annotation {
  int height = 0;
  int width = 0;
  std::vector<Object> objects;
  int64_t id = 0;     ///< what COCO results call the image
  int64_t order = 0;  ///< its place in its split, which breaks ties between scores
};

struct Detection {
  Box box;
  double score = 0;
  int64_t label = 0;
  std::optional<RunMask> mask;
};

/// A detector's Result.
struct Detections {
  std::vector<Detection> items;  ///< best first
  bool capped = false;           ///< `max_candidates` left out boxes that might have been among them
};

}  // namespace fovea
