#pragma once

#include <fovea/core/base/host.h>
#include <fovea/core/io/tensorboard.h>
#include <fovea/core/train/observer.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Records a run for programs: every report in tensorboard/, and a RUNNING line in status.json for each epoch, each
/// validation and at least every half minute.
class RunFilesObserver : public Observer {
 public:
  /// `spec` must outlive it.
  RunFilesObserver(const Spec& spec, int64_t steps_done)
      : spec_(spec), events_(spec.results_dir / "tensorboard", steps_done + 1) {}

  void on_steps(const StepReport& report) override;
  void on_validation(const Progress& progress, const Metrics& metrics) override;

 private:
  const Spec& spec_;
  EventWriter events_;
  std::optional<StepReport> unwritten_;
  Stopwatch since_status_;
};

}  // namespace fovea
