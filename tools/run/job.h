#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <fovea/core/device/choice.h>
#include <fovea/core/distributed/communicator.h>
#include <fovea/core/distributed/membership.h>
#include <fovea/core/distributed/rank_failure.h>
#include <fovea/data/loader.h>
#include <fovea/tools/spec/spec.h>

namespace fovea {

/// Where, and with whom, this process works.
struct Job {
  ChosenDevice device;
  std::shared_ptr<Communicator> ranks = std::make_shared<Communicator>();
  int cpus = 1;  ///< that this rank may use

  /// Polled between training steps and validation batches; once it is true, the run saves and returns.
  std::function<bool()> stop_requested;

  /// Without `member`, a job of this process alone; `train.num_gpus` above 1 is then an InputError, since only the
  /// executables start processes.
  static Job start(const Spec& spec, const std::optional<Membership>& member = std::nullopt,
                   VerdictHandler on_stuck = {});

  Shard shard() const { return {ranks->rank(), ranks->size()}; }
  LoaderOptions loader_options(const DatasetOptions& dataset, int64_t seed) const;
};

/// The device of the rank at `member`. Throws InputError with the cause where the spec's wishes cannot be met.
ChosenDevice device_for(const Spec& spec, const Membership& member);

}  // namespace fovea
