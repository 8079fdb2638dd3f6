#include <fovea/core/base/cipher.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/outputs.h>
#include <fovea/core/base/shell_word.h>
#include <fovea/core/compress/fake_quantization.h>
#include <fovea/core/weights/file_kind.h>
#include <fovea/core/weights/pruned_shapes.h>
#include <fovea/core/weights/safetensors.h>
#include <fovea/models/networks.h>
#include <fovea/tools/run/image_feed.h>
#include <fovea/tools/run/model_checks.h>
#include <fovea/tools/run/retraining.h>
#include <fovea/tools/workflows/prune.h>

namespace fovea {

namespace {

constexpr size_t guiding_images = 256;

/// The images that the checkpoint was trained on, where they can still be read.
ImageFeed images_of_its_run(const std::optional<Spec>& earlier, const LoadedModel& model) {
  try {
    if (!earlier) throw InputError("it names none");
    return training_images(*earlier, model, guiding_images);
  } catch (const InputError& error) {
    log::warn(
        "the checkpoint's training images cannot be read ({}), so the filters' norms choose the channels, which "
        "loses more; -e SPEC names images",
        error.what());
    return {};
  }
}

Path retraining_spec_beside(const Path& output, const Outputs& outputs) {
  const Path wanted =
      output.extension() == ".yaml" ? Path(output).concat(".yaml") : Path(output).replace_extension(".yaml");
  return outputs.place_for(wanted);
}

}  // namespace

PruneReport prune_checkpoint(LoadedModel& model, const Path& output, const PruneOptions& options, const Spec* spec,
                             const Key& key) {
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
  Outputs outputs(output.parent_path(), "prune",
                  [&](const Path& old) { return old.filename() == output.filename(); });  // as found above
  outputs.require(output);
  AtomicFile file(output);
  if (spec != nullptr) warn_of_model_differences(*spec, model);
  const std::optional<Spec> earlier = spec != nullptr ? *spec : spec_of_training(model);
  const ImageFeed images = spec != nullptr ? training_images(*spec, model, guiding_images)
                           : options.keep  ? images_of_its_run(earlier, model)
                                           : ImageFeed();
  PruneOptions resolved = options;
  resolved.same_share |= spec == nullptr;
  const auto [height, width] = model.network->options.input_size;
  PruneReport report = prune(*model.model, height, width, resolved, images);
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
  if (!earlier) {
    outputs.report();
    log::info("with -e SPEC, a spec to retrain it is written too");
    return report;
  }
  const Path retraining = retraining_spec_beside(output, outputs);
  write_file(retraining, retraining_spec(*earlier, model, output));
  outputs.report();
  log::info("next: fovea train -e {}", shell_word(retraining.string()));
  return report;
}

}  // namespace fovea
