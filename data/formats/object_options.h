#pragma once

#include <fovea/core/spec/options.h>

namespace fovea {

/// What becomes of objects that their labels mark as hard to see.
enum class HardObjects { ignore, keep };
inline std::vector<std::string> choice_names(HardObjects) { return {"ignore", "keep"}; }

/// The keys under `dataset` that all formats of objects have.
struct ObjectOptions {
  std::vector<std::string> ignore_classes{"DontCare"};
  HardObjects difficult = HardObjects::ignore;
  HardObjects crowds = HardObjects::ignore;
  int max_occlusion = 3;
  double max_truncation = 1;
  bool allow_missing_labels = false;
  bool score_hard_objects = true;

  void declare(Fields& fields) {
    fields.add("ignore_classes", ignore_classes, "Their boxes are regions in which nothing is learnt or scored.");
    fields.add("difficult", difficult, "For VOC's `difficult` objects.");
    fields.add("crowds", crowds, "For COCO's `iscrowd` objects. `keep` takes each as one object.");
    fields.add("max_occlusion", max_occlusion,
               "Objects above it are ignored. KITTI has 0 to 3, and VOC's `occluded` is 1.", between(0, 3));
    fields.add("max_truncation", max_truncation,
               "Objects above it are ignored. KITTI has a share, and VOC's `truncated` is 1.", probability);
    fields.add("allow_missing_labels", allow_missing_labels,
               "Takes a KITTI, VOC or labelme image without a label file as background, as YOLO's always are.");
    fields.add("score_hard_objects", score_hard_objects,
               "False ignores every occluded or difficult object of `val` and `test`, whatever `train` keeps.");
  }
};

}  // namespace fovea
