#include <fmt/format.h>

#include <fovea/core/base/log.h>
#include <fovea/core/spec/difference.h>
#include <fovea/models/networks.h>
#include <fovea/tools/workflows/model_checks.h>

namespace fovea {

void require_same_task(const Spec& spec, const LoadedModel& model) {
  if (model.network->task() == spec.network->task()) return;
  throw InputError(fmt::format("{}: is a model for {}, but the spec is for {}", model.path.string(),
                               model.network->task(), spec.network->task()));
}

void warn_of_model_differences(const Spec& spec, const LoadedModel& model) {
  for (const Difference& difference :
       differences(write_network(*spec.network), write_network(*model.network), "model")) {
    if (difference.before == "null" || difference.key == "model.pretrained" ||
        difference.key.starts_with("model.evaluation."))
      continue;
    log::warn("{} is {} in the spec, but {} in {}, which counts", difference.key, difference.before, difference.after,
              model.path.string());
  }
}

}  // namespace fovea
