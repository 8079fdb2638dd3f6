#include <fovea/tools/tasks/classification.h>
#include <fovea/tools/tasks/task.h>

namespace fovea {

Registry<Task>& tasks() {
  static Registry<Task> table = [] {
    Registry<Task> built_in("task");
    built_in.add<ClassificationTask>("classification");
    return built_in;
  }();
  return table;
}

}  // namespace fovea
