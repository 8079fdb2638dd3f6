#include <fovea/core/base/cipher.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/outputs.h>
#include <fovea/core/compress/fake_quantization.h>
#include <fovea/core/weights/file_kind.h>
#include <fovea/core/weights/pruned_shapes.h>
#include <fovea/core/weights/safetensors.h>
#include <fovea/models/networks.h>
#include <fovea/tools/run/image_feed.h>
#include <fovea/tools/run/model_checks.h>
#include <fovea/tools/workflows/prune.h>

namespace fovea {

PruneReport prune_checkpoint(LoadedModel& model, const Path& output, const PruneOptions& options, const Spec* spec,
                             const Key& key) {
  constexpr size_t guiding_images = 256;
  const Key& used_key = key || spec == nullptr ? key : spec->key;
  if (!model.model)
    throw InputError(model.path.string() + ": is an ONNX file", "prune the checkpoint, and export that");
  const auto is_only_pruned = [&] {
    const InputFile old = open_with_key(output, used_key);
    if (identify_file(old) == FileKind::other) return false;
    const Metadata metadata = read_weight_file(old).metadata;
    return ModelCard::is_in(metadata) && ModelCard::from_metadata(metadata, output).progress.is_null();
  };
  if (exists(output) && ((exists(model.path) && equivalent(output, model.path)) || !is_only_pruned()))
    throw InputError(output.string() + ": is the input, or a file which pruning does not replace",
                     "give -o a new name");
  Outputs outputs(output.parent_path(), "prune", [](const Path&) { return true; });  // as found above
  outputs.require(output);
  AtomicFile file(output);
  if (spec != nullptr) warn_of_model_differences(*spec, model);
  const auto [height, width] = model.network->options.input_size;
  PruneReport report = prune(*model.model, height, width, options,
                             spec != nullptr ? training_images(*spec, model, guiding_images) : ImageFeed());
  try {
    Random random(Stream::synthetic, {});
    const EvaluationScope unchanged(*model.model);
    model.model->losses(model.network->example_batch(1, model.card.classes, random));
  } catch (const c10::Error& error) {
    throw RunError("the pruned model cannot compute its losses: " + message_of(error),
                   "exclude the layers that feed parts which only training uses");
  }
  if (report.parameters[0] == report.parameters[1])
    log::warn("no channel was removed; raise --threshold, or give --keep");

  Checkpoint pruned{{model.card.spec, model.card.classes}, weights_of(*model.model)};
  pruned.card.trained_on = model.card.trained_on;
  pruned.card.spec.set("model", write_network(*model.network));
  pruned.weights.erase(qat_ranges_name);
  pruned.card.pruned = pruned_shapes(weights_of(*model.network->make_model(model.card.classes)), pruned.weights);
  write_safetensors(pruned.to_file(), file, used_key);
  file.commit();
  outputs.report();
  return report;
}

}  // namespace fovea
