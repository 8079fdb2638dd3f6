#include <fovea/tools/tasks/classification.h>
#include <fovea/tools/tasks/detection.h>
#include <fovea/tools/tasks/segmentation.h>
#include <fovea/tools/tasks/task.h>

namespace fovea {

Registry<Task>& tasks() {
  static Registry<Task> table = [] {
    Registry<Task> built_in("task");
    built_in.add<ClassificationTask>("classification");
    built_in.add<SegmentationTask>("segmentation");
    built_in.add<DetectionTask>("detection");
    built_in.add<InstanceTask>("instances");
    return built_in;
  }();
  return table;
}

}  // namespace fovea
