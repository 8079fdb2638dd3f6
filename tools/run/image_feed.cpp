#include <fovea/core/base/log.h>
#include <fovea/core/base/progress_bar.h>
#include <fovea/core/base/text.h>
#include <fovea/models/detection/tiles.h>
#include <fovea/tools/run/image_feed.h>
#include <fovea/tools/run/model_checks.h>
#include <fovea/tools/run/splits.h>

namespace fovea {

ImageFeed training_images(const Spec& spec, const LoadedModel& model, size_t count) {
  require_same_task(spec, model);
  const std::shared_ptr<const Dataset> dataset = open_split(spec, Split::train, model.card.classes);
  count = std::min(count, dataset->size());
  log::info("measuring the model on {} of the training split", counted(count, "image"));
  return [=](Predictor& predictor) {
    const InputFormat input = model.network->options.input_format();
    const BatchPlan plan = [=, in_order = sequential_plan(count, input.batch_size_for(4))] {
      std::optional<BatchRequest> request = in_order();
      if (request)
        std::ranges::for_each(request->indices, [&](size_t& index) { index = index * dataset->size() / count; });
      return request;
    };
    // Only tiling needs the decoder, to cut the windows.
    const auto decoder =
        input.resize == ResizeRule::tiles ? decoder_of_whole_images(*model.network, model.card.classes) : nullptr;
    Loader loader(dataset, spec.task->evaluation_pipeline(input), plan, {});
    ProgressBar bar("measuring", count);
    for (size_t done = 0; const std::optional<Batch> batch = loader.next();) {
      decoder ? void(decoder->run(predictor, *batch)) : void(predictor.predict(batch->images));
      bar.show(done += batch->info.size());
    }
  };
}

}  // namespace fovea
