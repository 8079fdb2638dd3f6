#include <iostream>

#include <CLI/CLI.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/version.h>
#include <fovea/tools/cli/commands.h>
#include <fovea/tools/cli/main.h>
#include <fovea/tools/cli/process.h>
#include <fovea/tools/cli/supervisor.h>

namespace fovea {
namespace {

using cli::Arguments;

void add_spec_options(CLI::App& app, Arguments& arguments, bool required) {
  app.add_option("-e,--spec", arguments.spec, "The YAML spec")->type_name("SPEC")->required(required);
  app.add_option("-r,--results_dir", arguments.results_dir, "Sets results_dir")->type_name("DIR");
  app.add_option("overrides", arguments.overrides, "Changes to the spec, such as train.epochs=5")
      ->type_name("KEY=VALUE");
}

void add_gpu_options(CLI::App& app, Arguments& arguments) {
  app.add_option("--gpus", arguments.gpus, "Processes to start, each with a GPU unless device=cpu")->type_name("N");
  app.add_option("--gpu_index", arguments.gpu_index, "Their GPUs, as in --gpu_index 2 3")
      ->delimiter(',')
      ->type_name("I");
}

CLI::Option* add_model_option(CLI::App& app, Arguments& arguments, const std::string& help) {
  return app.add_option("-m,--model", arguments.model, help)->type_name("MODEL");
}

struct Command {
  const char* name;
  const char* help;
  int (*run)(const Arguments&);
  void (*add_options)(CLI::App&, Arguments&);
};

constexpr std::array commands{
    Command{"train", "Train a network, or resume the run in results_dir", cli::train,
            [](CLI::App& app, Arguments& arguments) {
              add_spec_options(app, arguments, /*required=*/true);
              add_gpu_options(app, arguments);
              app.add_flag("--use_amp", arguments.use_amp, "Sets train.precision to fp16");
              app.add_flag("--dry-run", arguments.dry_run,
                           "Rehearse in a scratch folder, and estimate memory and duration");
            }},
    Command{"check", "Find every problem in a spec and its data", cli::check,
            [](CLI::App& app, Arguments& arguments) { add_spec_options(app, arguments, /*required=*/true); }},
    Command{"evaluate", "Score a checkpoint or an ONNX file", cli::evaluate,
            [](CLI::App& app, Arguments& arguments) {
              add_spec_options(app, arguments, /*required=*/true);
              add_model_option(app, arguments, "A checkpoint or an ONNX file; by default the run's best checkpoint");
              app.add_option("--predictions", arguments.predictions, "Score a COCO results file instead of a model")
                  ->type_name("FILE")
                  ->excludes("--model");
              app.add_option("--split", arguments.split, "val (the default), test or train")->type_name("SPLIT");
              add_gpu_options(app, arguments);
            }},
    Command{"export", "Write ONNX, and prove it against the checkpoint", cli::export_model,
            [](CLI::App& app, Arguments& arguments) {
              add_spec_options(app, arguments, /*required=*/false);
              add_model_option(app, arguments, "A checkpoint; by default the run's best");
              app.add_option("-o,--output", arguments.output, "By default export/model.onnx in the run's folder")
                  ->type_name("FILE");
            }},
    Command{
        "infer", "Predict on images and videos, and draw overlays", cli::infer,
        [](CLI::App& app, Arguments& arguments) {
          add_spec_options(app, arguments, /*required=*/false);
          add_model_option(app, arguments, "A checkpoint or an ONNX file; with -e, by default the run's best");
          app.add_option("-i,--input", arguments.input, "An image, a video or a folder")->type_name("PATH")->required();
          app.add_option("-o,--output", arguments.output, "The folder for the results")->type_name("DIR")->required();
          app.add_option("-t,--threshold", arguments.threshold, "The least score of a detection; 0.3 by default")
              ->type_name("SCORE")
              ->check(CLI::NonNegativeNumber);
          app.add_flag("--no-overlays", arguments.no_overlays, "Do not draw the results");
        }},
    Command{"info", "Show versions and devices, or what a model file holds", cli::info,
            [](CLI::App& app, Arguments& arguments) {
              app.add_option("file", arguments.model, "A checkpoint, an ONNX file or other weights");
              app.add_flag("--spec-keys", arguments.spec_keys, "List every key of a spec, as Markdown");
            }},
    Command{"fetch", "Download pretrained weights ahead, for machines without a network", cli::fetch,
            [](CLI::App& app, Arguments& arguments) {
              app.add_option("-e,--spec", arguments.spec, "Fetch this spec's model.pretrained")->type_name("SPEC");
              app.add_option("names", arguments.names, "Hugging Face names, such as timm/resnet18.a1_in1k");
            }},
    Command{
        "demo", "Train, evaluate, export and infer on a synthetic dataset", cli::demo,
        [](CLI::App& app, Arguments& arguments) {
          app.add_option("network", arguments.network, "By default classification");
          app.add_option("-r,--results_dir", arguments.results_dir, "By default runs/demo-NETWORK")->type_name("DIR");
        }},
};

int reporting_errors(const std::function<int()>& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    return cli::report(error);
  }
}

int parse_and_run(int argc, char** argv, const std::string& only_command) {
  Arguments arguments{.command_line = {argv, argv + argc}};
  CLI::App app("Fovea trains, evaluates and exports computer-vision networks.", Path(argv[0]).filename());
  const Command* chosen = nullptr;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    names.emplace_back(command.name);
    if (!only_command.empty() && only_command != command.name) continue;
    CLI::App& parser = only_command.empty() ? *app.add_subcommand(command.name) : app;
    parser.description(command.help);
    command.add_options(parser, arguments);
    parser.callback([&] { chosen = &command; });
    if (&parser != &app) parser.set_version_flag("--version", "fovea " + std::string(version()));
  }
  app.set_version_flag("--version", "fovea " + std::string(version()));
  app.require_subcommand(0, 1);
  if (only_command.empty() && argc > 1 && argv[1][0] != '-' && std::ranges::count(names, argv[1]) == 0) {
    throw InputError("there is no command '" + std::string(argv[1]) + "'", suggest(argv[1], names, "the commands"));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what(), "--help lists the options");
  }
  if (chosen == nullptr) {
    std::cerr << app.help();
    throw InputError("a command is needed");
  }
  return chosen->run(arguments);
}

}  // namespace

int main(int argc, char** argv, const std::string& command) {
  const auto work = [&] {
    cli::prepare_process();
    const int status = parse_and_run(argc, argv, command);
    if (!std::cout.flush()) throw RunError("the results cannot be written to standard output");
    return status;
  };
  return reporting_errors([&] { return cli::supervise([&] { return reporting_errors(work); }); });
}

}  // namespace fovea
