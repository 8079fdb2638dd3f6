#pragma once

#include <fovea/core/base/host.h>
#include <fovea/core/train/observer.h>
#include <fovea/tools/report/worst_results.h>

namespace fovea {

/// The part of the report that is about one scoring.
std::string scores_section(const std::string& title, const Metrics& metrics,
                           const std::vector<MistakePicture>& mistakes);

/// A whole page around `body`, which is HTML.
std::string report_page(const std::string& title, const std::string& body);

/// Writes report.html, with the curves of the folder's history.jsonl. Without `scores` it keeps those that it had.
/// An interim one does not warn of a file of the user's in its place, since the last one will.
void write_report(const Path& results_dir, const std::string& scores = {}, bool is_interim = false);

/// Keeps history.jsonl, and rewrites the report at each validation.
class ReportObserver : public Observer {
 public:
  /// `worst` must outlive it.
  ReportObserver(Path results_dir, const WorstResults& worst) : results_dir_(std::move(results_dir)), worst_(worst) {}
  void on_steps(const StepReport& report) override;
  void on_validation(const Progress& progress, const Metrics& metrics) override;

 private:
  void write_steps();
  void append(const Progress& progress, Tree entry);

  Path results_dir_;
  const WorstResults& worst_;
  std::optional<StepReport> unwritten_;
  Stopwatch since_entry_;
};

}  // namespace fovea
