#include <cmath>

#include <fovea/tools/report/watched_figures.h>

namespace fovea {
namespace {

std::string as_timedelta(double seconds) {
  const int64_t micros = std::isfinite(seconds) ? std::llround(std::clamp(seconds, 0.0, 1e12) * 1e6) : 0;
  const int64_t whole = micros / 1'000'000;
  const int64_t days = whole / 86'400;
  return fmt::format("{}{}:{:02}:{:02}{}", days == 0 ? "" : fmt::format("{} day{}, ", days, days == 1 ? "" : "s"),
                     whole / 3600 % 24, whole / 60 % 60, whole % 60,
                     micros % 1'000'000 == 0 ? "" : fmt::format(".{:06}", micros % 1'000'000));
}

}  // namespace

Tree watched_progress(const StepReport& report) {
  const double step_seconds = report.seconds / static_cast<double>(report.steps);
  return Tree::map(
      {{"epoch", report.progress.epoch()},
       {"max_epoch", report.total_epochs()},
       {"step", report.progress.step},
       {"max_step", report.total_steps},
       {"loss", report.loss},
       {"learning_rate", report.learning_rate},
       {"images_per_second", report.images_per_second()},
       {"seconds_left", std::llround(report.seconds_left)},
       {"time_per_epoch", as_timedelta(step_seconds * static_cast<double>(report.progress.steps_per_epoch))},
       {"time_per_step", as_timedelta(step_seconds)},
       {"eta", as_timedelta(report.seconds_left)},
       {"graphical",
        Tree::map({{"loss", report.loss}, {"train_loss", report.loss}, {"learning_rate", report.learning_rate}})}});
}

Tree watched_scores(const Metrics& metrics, const std::string& best_metric) {
  const std::string precision = best_metric == "voc_ap11" ? best_metric : "voc_ap";
  const std::multimap<std::string, const char*> aliases{
      {"top1", "val_acc_1"}, {"top1", "validation_accuracy"}, {"top1", "top_k_accuracy"},    {"top5", "val_acc_5"},
      {"miou", "val_miou"},  {"mean_f1", "val_mf1"},          {"pixel_accuracy", "val_acc"}, {precision, "mAP"}};
  Tree scores = Tree::map();
  for (const auto& [name, value] : metrics.values) {
    scores.add(name, value);
    for (auto [alias, end] = aliases.equal_range(name); alias != end; ++alias) scores.add(alias->second, value);
    if (name == precision) scores.add("mean average precision", 100 * value);
  }
  Tree by_class = Tree::map();
  for (const std::string& name : metrics.per_class.keys()) {
    if (const Tree* own = metrics.per_class.at(name).find(precision); own != nullptr && !own->is_null())
      by_class.add(name, 100 * own->number());
  }
  Tree figures = Tree::map({{"kpi", scores}});
  if (!by_class.keys().empty()) figures.add("categorical", Tree::map({{"average_precision", by_class}}));
  return figures;
}

}  // namespace fovea
