#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/log.h>
#include <fovea/core/io/onnx/export.h>
#include <fovea/data/transforms/geometry.h>
#include <fovea/models/networks.h>
#include <fovea/tools/workflows/export.h>
#include <fovea/tools/workflows/splits.h>
#include <fovea/tools/workflows/synthetic.h>

namespace fovea {
namespace {

constexpr size_t proof_images = 3;

std::vector<Sample> real_samples(const Spec& spec, const ClassTable& classes) {
  const bool validates = spec.dataset.val_fraction || !spec.dataset.val.empty();
  std::vector<Sample> samples;
  try {
    const auto dataset = open_split(spec, validates ? Split::val : Split::train, classes);
    while (samples.size() < proof_images)
      samples.push_back(dataset->get(samples.size() * dataset->size() / proof_images));
  } catch (const InputError& error) {
    log::warn("the export is proved on synthetic images, since the spec's cannot be read: {}", error.what());
  }
  return samples;
}

at::Tensor images_to_prove_on(const LoadedModel& model, const Spec* spec) {
  std::vector<Sample> samples = spec != nullptr ? real_samples(*spec, model.card.classes) : std::vector<Sample>();
  Random random(Stream::synthetic, {});
  while (samples.size() < proof_images) samples.push_back({Image(draw_scene({256, 256}, 3, random).rgb)});
  InputFormat input = model.network->options.input_format();
  input.resize = ResizeRule::stretch;
  for (Sample& sample : samples) sample = resize_to_input(input)(std::move(sample), random);
  return stack_images(samples).images;
}

/// Outside a run's own export folder, another labels.txt is somebody's file or another model's.
void write_labels(const ClassTable& classes, const Path& output) {
  const std::string text = fmt::format("{}\n", fmt::join(classes.names(), "\n"));
  Path path = output.parent_path() / "labels.txt";
  if (output.parent_path().filename() / output.filename() != "export/model.onnx" && std::filesystem::exists(path) &&
      read_file(path) != text) {
    path = Path(output).replace_extension(".labels.txt");
    log::warn("the labels.txt there is another one, so the classes go to {}", path.string());
  }
  write_file(path, text);
}

}  // namespace

void export_model(const LoadedModel& model, const Path& output, const Spec* spec) {
  if (!model.model) throw InputError(model.path.string() + ": is already an ONNX file", "export takes a checkpoint");
  if (lowercase(output.extension().string()) != ".onnx") {
    throw InputError(fmt::format("the output is {}, but must end in .onnx", output.string()), "give -o a file's name");
  }
  if (spec != nullptr) warn_of_model_differences(*spec, model);
  Tree options = write_network(*model.network);
  options.erase("pretrained");  // a path of the trainer's machine has no place in a file that is handed on
  const ModelCard card{Tree::map({{"model", options}}), model.card.classes};

  const double difference = export_onnx(*model.model, images_to_prove_on(model, spec), card.to_metadata(), output);
  write_labels(card.classes, output);
  log::info("ONNX Runtime matches the checkpoint at batch 1 and {}; the largest difference is {:.2g}", proof_images,
            difference);
}

Path export_model(const Spec& spec) {
  const Path checkpoint = best_checkpoint(spec);
  Path output = default_export_path(checkpoint);
  export_model(load_model(checkpoint), output, &spec);
  return output;
}

Path default_export_path(const Path& checkpoint) {
  const Path folder = checkpoint.parent_path();
  return folder.filename() == "checkpoints" ? folder.parent_path() / "export" / "model.onnx"
                                            : Path(checkpoint).replace_extension(".onnx");
}

}  // namespace fovea
