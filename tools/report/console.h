#pragma once

#include <fovea/core/base/host.h>
#include <fovea/core/train/observer.h>

namespace fovea {

/// Shows a run to a person: a line per epoch and validation, and between those a progress bar on a terminal or a plain
/// line now and then without one.
class ConsoleObserver : public Observer {
 public:
  ConsoleObserver() = default;
  ~ConsoleObserver() override;
  ConsoleObserver(const ConsoleObserver&) = delete;
  ConsoleObserver& operator=(const ConsoleObserver&) = delete;

  void on_steps(const StepReport& report) override;
  void on_validation(const Progress& progress, const Metrics& metrics) override;

 private:
  std::optional<StepReport> this_epoch_;
  std::optional<Stopwatch> since_line_;
};

/// The metrics and a row per class, for standard output.
std::string metrics_table(const Metrics& metrics);

}  // namespace fovea
