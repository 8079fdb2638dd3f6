#include <fovea/tools/report/run_files.h>
#include <fovea/tools/report/status_file.h>

namespace fovea {

void RunFilesObserver::on_steps(const StepReport& report) {
  std::vector<NamedValue> values{{"loss", report.loss},
                                 {"learning_rate", report.learning_rate},
                                 {"images_per_second", report.images_per_second()},
                                 {"data_wait", report.wait_seconds / report.seconds}};
  if (report.loss_scale) values.push_back({"loss_scale", *report.loss_scale});
  events_.write("train", values, report.progress.step);
  if (report.terms.size() > 1) events_.write("loss", report.terms, report.progress.step);

  unwritten_ = unwritten_ ? unwritten_->followed_by(report) : report;
  if (!report.ends_epoch() && since_status_.seconds() < 30) return;
  append_status(results_dir_, Status::running, "training",
                Tree::map({{"epoch", report.progress.epoch()},
                           {"max_epoch", report.total_epochs()},
                           {"step", report.progress.step},
                           {"max_step", report.total_steps},
                           {"loss", unwritten_->loss},
                           {"learning_rate", report.learning_rate},
                           {"images_per_second", unwritten_->images_per_second()},
                           {"seconds_left", std::llround(report.seconds_left)}}));
  unwritten_.reset();
  since_status_ = {};
}

void RunFilesObserver::on_validation(const Progress& progress, const Metrics& metrics) {
  events_.write("val", metrics.values, progress.step);
  Tree scores = Tree::map();
  for (const auto& [name, value] : metrics.values) scores.add(name, value);
  append_status(results_dir_, Status::running, "validated",
                Tree::map({{"epoch", progress.epoch()}, {"step", progress.step}, {"kpi", scores}}));
}

}  // namespace fovea
