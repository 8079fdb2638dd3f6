#pragma once

#include <fovea/core/base/host.h>
#include <fovea/core/train/observer.h>
#include <fovea/tools/report/worst_results.h>

namespace fovea {

/// The part of the report that is about one scoring.
std::string scores_section(const std::string& title, const Metrics& metrics,
                           const std::vector<MistakePicture>& mistakes);

/// Writes report.html, with the curves of the folder's history.jsonl. Without `scores` it keeps those that it had.
/// It warns instead of throwing, since no work should end for want of a report.
void write_report(const Path& results_dir, const std::string& scores = {});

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
