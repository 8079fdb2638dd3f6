#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fovea/core/base/log.h>
#include <fovea/core/cpu/host_allocator.h>
#include <fovea/core/io/hub.h>
#include <fovea/tools/cli/commands.h>
#include <fovea/tools/cli/process.h>
#include <fovea/tools/cli/ranks.h>
#include <fovea/tools/cli/supervisor.h>
#include <fovea/tools/report/console.h>
#include <fovea/tools/report/status_file.h>
#include <fovea/tools/spec/reference_page.h>
#include <fovea/tools/workflows/check.h>
#include <fovea/tools/workflows/demo.h>
#include <fovea/tools/workflows/dry_run.h>
#include <fovea/tools/workflows/evaluate.h>
#include <fovea/tools/workflows/export.h>
#include <fovea/tools/workflows/infer.h>
#include <fovea/tools/workflows/info.h>
#include <fovea/tools/workflows/predictions.h>
#include <fovea/tools/workflows/train.h>

namespace fovea::cli {
namespace {

Path path_of(const std::string& written, const char* flag) {
  if (trim(written).empty()) throw InputError(fmt::format("{} is empty, but must be a path", flag));
  return resolve_path(written, {});
}

/// Flags are spelt as overrides, so that the resolved spec has them. The words that the user wrote come last and win.
Overrides overrides_of(const Arguments& arguments) {
  Overrides words;
  Overrides written = arguments.overrides;
  std::vector<std::string> gpus;
  // --gpu_index takes every word up to the next flag, overrides included.
  for (const std::string& word : arguments.gpu_index)
    (word.find('=') == std::string::npos ? gpus : written).push_back(word);
  if (arguments.results_dir) words.push_back(text_override("results_dir", *arguments.results_dir));
  if (!gpus.empty()) words.push_back(fmt::format("train.gpu_ids=[{}]", fmt::join(gpus, ",")));
  if (arguments.gpus || !gpus.empty()) {
    words.push_back(fmt::format("train.num_gpus={}", arguments.gpus.value_or(static_cast<int>(gpus.size()))));
  }
  if (arguments.use_amp) words.emplace_back("train.precision=fp16");
  words.insert(words.end(), written.begin(), written.end());
  return words;
}

std::optional<Spec> spec_of(const Arguments& arguments) {
  if (!arguments.spec) return std::nullopt;
  return read_spec(path_of(*arguments.spec, "-e"), overrides_of(arguments));
}

Path model_path_of(const Arguments& arguments, const std::optional<Spec>& spec) {
  if (arguments.model) return path_of(*arguments.model, "-m");
  if (spec) return best_checkpoint(*spec);
  if (!arguments.results_dir)
    throw InputError("a model is needed", "give -m MODEL, or -e SPEC for its run's best checkpoint");
  return best_checkpoint({.results_dir = path_of(*arguments.results_dir, "-r")});
}

/// Without -e, the overrides go over the defaults for the model's network, so that a misspelt one is still an error.
Spec spec_for(const LoadedModel& model, const Arguments& arguments) {
  Tree tree = Tree::map({{"results_dir", "."}, {"model", model.card.spec.at("model")}});
  apply_overrides(overrides_of(arguments), tree);
  return spec_from_tree(tree);
}

int rehearse(const Spec& spec) {
  Spec alone = spec.clone();
  alone.train.num_gpus = 1;
  if (alone.train.gpu_ids.size() > 1) alone.train.gpu_ids.resize(1);
  if (spec.train.num_gpus > 1) {
    device_for(spec, {.rank = spec.train.num_gpus - 1,
                      .size = spec.train.num_gpus,
                      .local_rank = spec.train.num_gpus - 1,
                      .local_size = spec.train.num_gpus});
    log::info("a dry run is one process, and its estimate takes {} to be that much faster", spec.train.num_gpus);
  }
  const ScratchFolder scratch;
  note_scratch(scratch.path());
  std::cout << dry_run(spec, Job::start(alone), scratch.path()).describe();
  return 0;
}

}  // namespace

int train(const Arguments& arguments) {
  cpu::use_caching_allocator();
  if (arguments.dry_run) return rehearse(spec_of(arguments).value());
  std::optional<Spec> spec;
  try {
    spec = spec_of(arguments);
  } catch (const InputError& error) {
    if (arguments.results_dir && !arguments.results_dir->empty())
      record_failure_to_start(resolve_path(*arguments.results_dir, {}), error.what());
    throw;
  }
  return run_on_all_ranks(spec.value(), arguments.command_line, /*keeps_status=*/true, [&](Job& job) {
    job.stop_requested = stop_signal_arrived;
    const TrainResult result = fovea::train(*spec, job);
    if (job.ranks->is_first()) {
      std::cout << result.summary << '\n';
      if (result.outcome != Outcome::interrupted) std::cout << result.best_checkpoint.string() << '\n';
    }
    return result.outcome == Outcome::interrupted ? interrupted_status() : 0;
  });
}

int check(const Arguments& arguments) {
  std::vector<InputError> spec_errors;
  const Spec spec = read_spec(path_of(arguments.spec.value(), "-e"), overrides_of(arguments), &spec_errors);
  const CheckReport report = fovea::check(spec, spec_errors);
  std::cout << report.describe();
  if (!report.errors.empty())
    throw InputError(fmt::format("the check found {}", counted(report.errors.size(), "error")));
  return 0;
}

int evaluate(const Arguments& arguments) {
  const Spec spec = spec_of(arguments).value();
  const Split split = Codec<Split>::read(arguments.split, "--split", {});
  if (arguments.predictions) {
    std::cout << metrics_table(evaluate_predictions(spec, path_of(*arguments.predictions, "--predictions"), split));
    return 0;
  }
  const Path path = model_path_of(arguments, spec);
  return run_on_all_ranks(spec, arguments.command_line, /*keeps_status=*/false, [&](Job& job) {
    log::info("device: {}", job.device.description);
    const Metrics metrics =
        fovea::evaluate(spec, load_model(path, job.device.device, overrides_of(arguments)), split, job);
    if (job.ranks->is_first()) std::cout << metrics_table(metrics);
    return 0;
  });
}

int export_model(const Arguments& arguments) {
  return_freed_memory();
  const std::optional<Spec> spec = spec_of(arguments);
  const LoadedModel model = load_model(model_path_of(arguments, spec), at::kCPU, arguments.overrides);
  if (!spec) spec_for(model, arguments);
  const Path output = arguments.output ? path_of(*arguments.output, "-o")
                      : spec           ? spec->results_dir / "export" / "model.onnx"
                                       : default_export_path(model.path);
  fovea::export_model(model, output, spec ? &*spec : nullptr);
  std::cout << output.string() << '\n';
  return 0;
}

int infer(const Arguments& arguments) {
  std::optional<Spec> spec = spec_of(arguments);
  const LoadedModel model = load_model(model_path_of(arguments, spec), at::kCPU, arguments.overrides);
  if (!spec) spec = spec_for(model, arguments);
  LoadedModel placed = model;
  if (model.model) {
    const ChosenDevice device = choose_device(spec->device, spec->train.gpu_ids.empty() ? 0 : spec->train.gpu_ids[0]);
    log::info("device: {}", device.description);
    place_weights(*model.model, device.device, at::MemoryFormat::ChannelsLast);
    placed.predictor = std::make_shared<ModelPredictor>(model.model);
  } else {
    log::info("device: cpu, where ONNX Runtime runs");
  }
  fovea::infer(placed,
               {.input = path_of(arguments.input, "-i"),
                .output = path_of(arguments.output.value(), "-o"),
                .overlays = !arguments.no_overlays,
                .follow_file_links = spec->dataset.follow_file_links,
                .threshold = arguments.threshold.value_or(InferOptions().threshold),
                .image_ids = coco_image_ids(*spec)},
               [](const std::string& image, const std::string& summary) {
                 std::cout << printable_line(image) << '\t' << summary << '\n';
               });
  return 0;
}

int info(const Arguments& arguments) {
  std::cout << (arguments.spec_keys ? spec_reference_page()
                : arguments.model   ? describe_model_file(path_of(*arguments.model, "the file"))
                                    : describe_machine(find_cuda_facts()));
  return 0;
}

int fetch(const Arguments& arguments) {
  std::vector<WeightsSource> sources;
  for (const std::string& name : arguments.names) sources.push_back(Codec<WeightsSource>::read(name, "the name", {}));
  if (const auto spec = spec_of(arguments); spec && spec->network->options.pretrained) {
    sources.push_back(spec->network->options.pretrained.value());
  }
  if (sources.empty())
    throw InputError("there is nothing to fetch", "give Hugging Face names, or a spec that sets model.pretrained");
  for (const WeightsSource& source : sources) {
    const auto* name = std::get_if<HubName>(&source);
    const Path path = name != nullptr ? fetch_from_hub(*name) : std::get<Path>(source);
    identify_file(path);
    std::cout << path.string() << '\n';
  }
  return 0;
}

int demo(const Arguments& arguments) {
  const Path folder =
      std::filesystem::absolute(path_of(arguments.results_dir.value_or("runs/demo-" + arguments.network), "-r"));
  const Demo files = prepare_demo(arguments.network, folder);
  const Path onnx = folder / "export" / "model.onnx";
  const auto step = [&](int (*command)(const Arguments&), const std::string& shown, const Arguments& given) {
    std::cout.flush();
    log::info("\n$ fovea {}", shown);
    return command(given);
  };
  const Arguments with_spec{.spec = files.spec};
  const std::string spec_flag = " -e " + files.spec.string();
  if (const int status = step(train, "train" + spec_flag, with_spec); status != 0) return status;
  release_stop_signals();
  note_run({}, 0);
  step(evaluate, "evaluate" + spec_flag, with_spec);
  step(export_model, "export" + spec_flag, with_spec);
  const Arguments to_infer{
      .model = onnx, .output = folder / "infer", .input = resolve_path(files.unseen_images.string(), {})};
  step(infer, fmt::format("infer -m {} -i {} -o {}", onnx.string(), to_infer.input, to_infer.output.value()), to_infer);
  std::cout << fmt::format(
      "\nThe results are in {}\n  synthetic/     the dataset and its spec\n  checkpoints/   the weights\n"
      "  evaluate/      metrics.json\n  export/        model.onnx\n  infer/         predictions and overlays\n",
      folder.string());
  return 0;
}

}  // namespace fovea::cli
