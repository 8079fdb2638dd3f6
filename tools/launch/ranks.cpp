#include <iostream>

#include <c10/util/ScopeExit.h>
#include <unistd.h>

#include <fovea/core/base/host.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/status_line.h>
#include <fovea/tools/launch/launcher.h>
#include <fovea/tools/launch/process.h>
#include <fovea/tools/launch/ranks.h>
#include <fovea/tools/launch/supervisor.h>
#include <fovea/tools/report/status_file.h>

namespace fovea::cli {
namespace {

/// Ends a rank without unwinding: its collectives' threads may be waiting for a rank that will never answer.
[[noreturn]] void abandon_job(const Membership& member, const Spec& spec, bool keeps_status, const Verdict& verdict) {
  // One rank speaks for all: the first, or the second if the first cannot.
  const bool silent = verdict.cause == Verdict::Cause::silent;
  const RankFailure failure(verdict);
  if (member.rank == (silent && verdict.rank == 0 ? 1 : 0) ||
      (!silent && member.rank == verdict.rank && member.launcher != "fovea")) {
    if (keeps_status && verdict.cause != Verdict::Cause::bad_input)
      close_status_of_dead_run(spec.results_dir, verdict.message);
    report(failure);
  }
  exit_explained(exit_status_of(failure));
}

/// Runs `start`, which comes before the workflow could record its own failure.
Job started(const Spec& spec, bool records, const std::function<Job()>& start) {
  try {
    return start();
  } catch (const std::exception& error) {
    if (records) record_failure_to_start(spec.results_dir, message_of(error));
    throw;
  }
}

int run_as_rank(const Membership& member, const Spec& spec, bool keeps_status, const std::function<int(Job&)>& work) {
  note_rank(member.rank);
  if (keeps_status) note_run(spec.results_dir, member.launcher == "fovea" ? spec.train.max_restarts : 0);
  if (member.rank != 0) {
    log::set_sink({});
    log::set_draws_bars(false);
  }
  if (keeps_status && spec.train.max_restarts > 0 && member.launcher != "fovea")
    log::warn("train.max_restarts does nothing under {}, which has to restart all ranks itself; they then resume",
              member.launcher);
  const auto abandon = [&](const Verdict& verdict) { abandon_job(member, spec, keeps_status, verdict); };
  log::info("{} ranks, started by {}", member.size, member.launcher);
  Job job = started(spec, keeps_status && member.rank == 0, [&] {
    // Gloo greets on standard output, which is for results.
    std::cout.setstate(std::ios::failbit);
    const auto unmute = c10::make_scope_exit([] { std::cout.clear(); });
    return Job::start(spec, member, abandon);
  });

  use_threads(job.cpus);
  try {
    try {
      const int status = work(job);
      job.ranks->leave();
      return status;
    } catch (const std::exception&) {
      std::rethrow_exception(job.ranks->agree_on_failure(std::current_exception()));
    }
  } catch (const RankFailure& failure) {
    abandon_job(member, spec, keeps_status, failure.verdict());
  }
}

}  // namespace

int run_on_all_ranks(const Spec& spec, const std::vector<std::string>& command_line, bool keeps_status,
                     const std::function<int(Job&)>& work) {
  if (const auto member = find_membership(environment_variable)) return run_as_rank(*member, spec, keeps_status, work);
  if (keeps_status) note_run(spec.results_dir, spec.train.max_restarts);
  if (spec.train.num_gpus == 1) {
    Job job = started(spec, keeps_status, [&] { return Job::start(spec); });

    return work(job);
  }
  // Checked here, the cause is said once and not by every rank.
  started(spec, keeps_status, [&] {
    for (int rank = 0; rank < spec.train.num_gpus; ++rank) {
      device_for(spec,
                 {.rank = rank, .size = spec.train.num_gpus, .local_rank = rank, .local_size = spec.train.num_gpus});
    }
    return Job{};
  });
  const LaunchResult result = launch_ranks(spec.train.num_gpus, command_line);
  if (result.death) {
    if (keeps_status) close_status_of_dead_run(spec.results_dir, result.death->what());
    report(*result.death);
  }
  if (result.crashed) note_crashed_rank();
  return result.status;
}

}  // namespace fovea::cli
