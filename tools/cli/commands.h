#pragma once

#include <optional>
#include <string>
#include <vector>

// Each command turns its arguments into a workflow's, prints the result and returns the exit status.
namespace fovea::cli {

struct Arguments {
  std::vector<std::string> command_line;  ///< as given, to start the ranks with
  std::optional<std::string> spec;
  std::optional<std::string> results_dir;
  std::vector<std::string> overrides;
  std::optional<std::string> model;
  std::optional<std::string> output;
  std::optional<std::string> predictions;
  std::optional<double> threshold;
  std::string input;
  std::string split = "val";
  std::string network = "classification";
  std::vector<std::string> names;
  std::optional<int> gpus;
  std::vector<std::string> gpu_index;
  bool use_amp = false;
  bool dry_run = false;
  bool no_overlays = false;
  bool spec_keys = false;
};

int train(const Arguments& arguments);
int check(const Arguments& arguments);
int evaluate(const Arguments& arguments);
int export_model(const Arguments& arguments);
int infer(const Arguments& arguments);
int info(const Arguments& arguments);
int fetch(const Arguments& arguments);
int demo(const Arguments& arguments);

}  // namespace fovea::cli
