#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <torch/csrc/distributed/c10d/Store.hpp>

#include <fovea/core/distributed/rank_failure.h>

namespace fovea {

inline constexpr const char* unreachable_ranks_hint =
    "the ranks may be unable to reach each other: check the firewall and NCCL_SOCKET_IFNAME or GLOO_SOCKET_IFNAME; "
    "NCCL_DEBUG=INFO shows what NCCL tries";

/// Finds out which rank holds a job up. Every rank posts a heartbeat, the number of collectives that it has entered,
/// and whether it is waiting in one. Rank 0 watches all ranks and posts its verdict; the others watch rank 0.
class Watchdog {
 public:
  /// `store` must be a connection of its own, since others block in it. `on_verdict` runs on the watchdog's thread,
  /// unless the rank is already in `settle`.
  Watchdog(c10::intrusive_ptr<c10d::Store> store, int rank, int size, double timeout_seconds,
           VerdictHandler on_verdict);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  void enter_collective() { ++shared_->collectives; }

  /// Runs `wait`, in which this rank blocks until the others take part. `what` names it in a verdict.
  void wait_in(const char* what, const std::function<void()>& wait);

  /// Returns the job's verdict after this rank has failed with `own`. Where that may be only the echo of another
  /// rank's death, it first gives the others' silence a few seconds to show.
  Verdict settle(const Verdict& own, bool may_be_echo);

 private:
  struct Peer {
    int64_t beats = -1;
    int64_t collectives = 0;
    int64_t wait_edges = 0;
    double silent_seconds = 0;
    double behind_seconds = 0;
    double waiting_seconds = 0;
  };

  /// Outlives the watchdog where its messenger is stuck in a frozen store.
  struct Shared {
    c10::intrusive_ptr<c10d::Store> store;
    int rank = 0;
    std::atomic<int64_t> collectives = 0;
    std::atomic<int64_t> wait_edges = 0;  ///< counts the start and the end of each wait, so it is odd inside one
    std::atomic<const char*> waiting_in = "";
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<Peer> peers;  ///< from rank 0 up
    std::optional<Verdict> verdict;
    bool verdict_posted = false;
    bool alarmed = false;  ///< some rank lost a connection, so a short silence is proof enough
    bool settling = false;
    bool stopping = false;
    bool messenger_ended = false;

    void exchange(int64_t beats);
    void run_messenger();
  };

  std::optional<Verdict> judge(double elapsed_seconds);
  std::optional<Verdict> judge_common_wait() const;
  void run_judge();
  void let_verdict_spread(std::unique_lock<std::mutex>& lock);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  double timeout_seconds_;
  VerdictHandler on_verdict_;
  std::thread messenger_;
  std::thread judge_;
};

}  // namespace fovea
