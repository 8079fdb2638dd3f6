#include <fovea/tools/report/run_files.h>
#include <fovea/tools/report/status_file.h>
#include <fovea/tools/tao/watched_figures.h>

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
  append_status(spec_.results_dir, Status::running, "training", watched_progress(*unwritten_));
  unwritten_.reset();
  since_status_ = {};
}

void RunFilesObserver::on_validation(const Progress& progress, const Metrics& metrics) {
  events_.write("val", metrics.values, progress.step);
  Tree details = watched_scores(metrics, spec_);
  details.add("epoch", progress.epoch());
  details.add("step", progress.step);
  append_status(spec_.results_dir, Status::running, "validated", details);
}

}  // namespace fovea
