#include <iostream>

#include <CLI/CLI.hpp>

#include <fovea/core/base/error.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/tests/trace/works.h>

namespace fovea::test {

namespace {

constexpr double giga = 1e9;
constexpr double tera = 1e12;

/// With the weights and the optimiser's state, and without the workspaces of cuDNN and cuBLAS.
double peak_gb_of(const Trace& step) { return (step.start_bytes + step.peak_bytes) / giga; }

Tree cost_as_tree(const Cost& cost) {
  return Tree::map({{"kernels", cost.kernels}, {"gb", cost.bytes / giga}, {"tflop", cost.flops / tera}});
}

Tree trace_as_tree(const std::string& name, const WorkTrace& traced) {
  const Cost total = total_of(traced.step.operators);
  Tree operators = Tree::map();
  for (const auto& [op, cost] : traced.step.operators) operators.add(op, cost_as_tree(cost));
  return Tree::map({{"work", name},
                    {"kernels", total.kernels},
                    {"gb", total.bytes / giga},
                    {"tflop", total.flops / tera},
                    {"peak_gb", peak_gb_of(traced.step)},
                    {"input", traced.input},
                    {"to_host_mb", traced.step.bytes_to_host / 1e6},
                    {"waits", traced.step.waits},
                    {"optimizer", cost_as_tree(total_of(traced.optimizer))},
                    {"operators", operators}});
}

void print_work(const std::string& name, const WorkTrace& traced, size_t operator_count) {
  const Cost total = total_of(traced.step.operators);
  const Cost optimizer = total_of(traced.optimizer);
  fmt::print("| {} | {} | {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} | {}, {:.2f} |\n", name, traced.input, total.kernels,
             total.bytes / giga, total.flops / tera, peak_gb_of(traced.step), traced.step.bytes_to_host / 1e6,
             optimizer.kernels, optimizer.bytes / giga);
  std::vector<std::pair<std::string, Cost>> by_bytes(traced.step.operators.begin(), traced.step.operators.end());
  std::ranges::sort(by_bytes, std::greater{}, [](const auto& entry) { return entry.second.bytes; });
  for (const auto& [op, cost] : std::span(by_bytes).first(std::min(operator_count, by_bytes.size())))
    fmt::print("| - {} | | {} | {:.2f} | {:.2f} | | | |\n", op, cost.kernels, cost.bytes / giga, cost.flops / tera);
  static_cast<void>(std::fflush(stdout));
}

int run_trace(int argc, char** argv) {
  CLI::App app("Counts what a GPU would do for a step, on a device that has only shapes.", "./run trace");
  std::vector<std::string> words;
  std::string json;
  size_t operator_count = 0;
  app.add_option("WORK", words, "What to trace, by default all. KEY=VALUE changes their specs");
  app.add_option("--json", json, "Also write all figures, by operator too, to this file");
  app.add_option("--operators", operator_count, "Show this many of the operators that move the most bytes");
  CLI11_PARSE(app, argc, argv);

  std::vector<Work> works = traced_works();
  std::vector<std::string> names;
  for (const Work& work : works) names.push_back(work.name);
  Overrides overrides;
  std::set<std::string> wanted;
  for (const std::string& word : words) {
    if (word.find('=') != std::string::npos) {
      overrides.push_back(word);
    } else if (std::ranges::count(names, word) > 0) {
      wanted.insert(word);
    } else {
      throw InputError(fmt::format("there is no work '{}'", word), suggest(word, names, "the works"));
    }
  }
  std::erase_if(works, [&](const Work& work) { return !wanted.empty() && !wanted.contains(work.name); });

  fmt::print("| Work | Input | Kernels | GB | TFLOP | Peak GB | MB to the host | Optimiser's kernels, GB |\n");
  fmt::print("|---|---|---|---|---|---|---|---|\n");
  Tree all = Tree::list();
  for (const Work& work : works) {
    const WorkTrace traced = work.trace(overrides);
    print_work(work.name, traced, operator_count);
    all.items().push_back(trace_as_tree(work.name, traced));
  }
  if (!json.empty()) write_file(json, to_pretty_json(all));
  return 0;
}

}  // namespace

}  // namespace fovea::test

int main(int argc, char** argv) try { return fovea::test::run_trace(argc, argv); } catch (const std::exception& error) {
  std::cerr << fovea::describe(error) << '\n';
  return 1;
}
