#pragma once

#include <fovea/core/base/host.h>
#include <fovea/core/io/tensorboard.h>
#include <fovea/core/train/observer.h>

namespace fovea {

/// Records a run for programs: every report in tensorboard/, and a RUNNING line in status.json for each epoch, each
/// validation and at least every half minute.
class RunFilesObserver : public Observer {
 public:
  RunFilesObserver(const Path& results_dir, std::string best_metric)
      : results_dir_(results_dir), best_metric_(std::move(best_metric)), events_(results_dir / "tensorboard") {}

  void on_steps(const StepReport& report) override;
  void on_validation(const Progress& progress, const Metrics& metrics) override;

 private:
  Path results_dir_;
  std::string best_metric_;
  EventWriter events_;
  std::optional<StepReport> unwritten_;
  Stopwatch since_status_;
};

}  // namespace fovea
