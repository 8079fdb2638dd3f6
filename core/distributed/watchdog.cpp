#include <algorithm>

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/distributed/watchdog.h>
#include <fovea/core/spec/options.h>

namespace fovea {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds beat_interval{250};
constexpr double alarmed_silence_seconds = 2;
constexpr milliseconds longest_settling{5000};
constexpr const char* verdict_key = "verdict";
constexpr const char* alarm_key = "alarm";

std::string beat_key(size_t rank) { return fmt::format("beat/{}", rank); }

}  // namespace

Watchdog::Watchdog(c10::intrusive_ptr<c10d::Store> store, int rank, int size, double timeout_seconds,
                   VerdictHandler on_verdict)
    : timeout_seconds_(timeout_seconds), on_verdict_(std::move(on_verdict)) {
  shared_->store = std::move(store);
  shared_->rank = rank;
  shared_->peers.resize(rank == 0 ? size : 1);
  messenger_ = std::thread([shared = shared_] { shared->run_messenger(); });
  judge_ = std::thread([this] { run_judge(); });
}

Watchdog::~Watchdog() {
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
  const bool ended = shared_->changed.wait_for(lock, 8 * beat_interval, [this] { return shared_->messenger_ended; });
  lock.unlock();
  judge_.join();
  if (ended) {
    messenger_.join();
  } else {
    messenger_.detach();
  }
}

void Watchdog::wait_in(const char* what, const std::function<void()>& wait) {
  shared_->waiting_in = what;
  ++shared_->wait_edges;
  const auto leave = c10::make_scope_exit([this] { ++shared_->wait_edges; });
  wait();
}

void Watchdog::Shared::exchange(int64_t beats) {
  std::unique_lock lock(mutex);
  const std::optional<Verdict> to_post = verdict_posted ? std::nullopt : verdict;
  const bool raises_alarm = alarmed;
  lock.unlock();

  store->set(beat_key(rank), to_json(Tree::list({beats, collectives.load(), wait_edges.load()})));
  if (raises_alarm) store->set(alarm_key, "1");
  if (to_post) store->compareSet(verdict_key, "", to_json(write_options(*to_post)));  // the first verdict stands
  if (store->check({verdict_key})) {
    const auto posted = read_options<Verdict>(parse_json(store->get_to_str(verdict_key), verdict_key), verdict_key);
    lock.lock();
    verdict = posted;
    verdict_posted = true;
    changed.notify_all();
    return;
  }
  const bool hears_alarm = store->check({alarm_key});
  for (size_t other = 0; other < peers.size(); ++other) {
    if (peers[other].beats < 0 && !store->check({beat_key(other)})) continue;
    const Tree news = parse_json(store->get_to_str(beat_key(other)), beat_key(other));
    const std::scoped_lock updating(mutex);
    Peer& peer = peers[other];
    Peer heard{.beats = news.items().at(0).integer(),
               .collectives = news.items().at(1).integer(),
               .wait_edges = news.items().at(2).integer()};
    if (heard.beats == peer.beats) heard.silent_seconds = peer.silent_seconds;
    if (heard.collectives == peer.collectives) heard.behind_seconds = peer.behind_seconds;
    if (heard.wait_edges == peer.wait_edges) heard.waiting_seconds = peer.waiting_seconds;
    peer = heard;
    alarmed |= hears_alarm;
  }
}

void Watchdog::Shared::run_messenger() {
  bool connected = true;
  for (int64_t beats = 0; connected; ++beats) {
    try {
      exchange(beats);
    } catch (const std::exception&) {
      connected = false;  // the store's host is gone, which the judge will see as rank 0's silence
    }
    std::unique_lock lock(mutex);
    alarmed |= !connected;
    if (changed.wait_for(lock, beat_interval, [this] { return stopping; })) break;
  }
  const std::scoped_lock lock(mutex);
  messenger_ended = true;
  changed.notify_all();
}

std::optional<Verdict> Watchdog::judge(double elapsed_seconds) {
  std::vector<Peer>& peers = shared_->peers;
  const int64_t furthest = std::ranges::max(peers, {}, &Peer::collectives).collectives;
  std::optional<Verdict> stuck;
  for (int rank = 0; rank < std::ssize(peers); ++rank) {
    Peer& peer = peers[rank];
    peer.silent_seconds += elapsed_seconds;
    peer.behind_seconds = peer.collectives < furthest ? peer.behind_seconds + elapsed_seconds : 0;
    if (peer.wait_edges % 2 == 1) peer.waiting_seconds += elapsed_seconds;
    if (rank != shared_->rank &&
        peer.silent_seconds > (shared_->alarmed ? alarmed_silence_seconds : timeout_seconds_)) {
      const char* state = peer.beats < 0 ? "never joined the job" : shared_->alarmed ? "is gone" : "is dead or stopped";
      return Verdict{
          .rank = rank,
          .cause = Verdict::Cause::silent,
          .message = fmt::format("rank {} {}: it has not answered for {:.0f} s", rank, state, peer.silent_seconds),
          .hint = "look at its machine's logs, such as dmesg; the same command resumes the run"};
    }
    // A rank that is silent is also behind, and its silence says more.
    if (!stuck && peer.behind_seconds > timeout_seconds_ && peer.silent_seconds < timeout_seconds_ / 2) {
      stuck = {.rank = rank,
               .cause = Verdict::Cause::silent,
               .message = fmt::format("rank {} is stuck: it has kept the others waiting for {:.0f} s", rank,
                                      peer.behind_seconds),
               .hint = "if it is only slow, raise train.rank_timeout; the same command resumes the run"};
    }
  }
  return stuck ? stuck : judge_common_wait();
}

// Where every rank lives and waits, none is to blame: what they send does not arrive.
std::optional<Verdict> Watchdog::judge_common_wait() const {
  const auto waits_in_vain = [this](const Peer& peer) {
    return peer.waiting_seconds > timeout_seconds_ && peer.silent_seconds < timeout_seconds_ / 2;
  };
  if (shared_->rank != 0 || !std::ranges::all_of(shared_->peers, waits_in_vain)) return std::nullopt;
  return Verdict{
      .rank = 0,
      .cause = Verdict::Cause::failed,
      .message = fmt::format("all ranks have waited in {} for {:.0f} s", shared_->waiting_in.load(), timeout_seconds_),
      .hint = unreachable_ranks_hint};
}

void Watchdog::run_judge() {
  std::unique_lock lock(shared_->mutex);
  while (!shared_->verdict) {
    const Stopwatch stopwatch;
    if (shared_->changed.wait_for(lock, beat_interval / 2, [this] { return shared_->stopping; })) return;
    // Time during which this process was itself suspended does not count against the others.
    auto found = judge(std::min(stopwatch.seconds(), 0.5));
    if (!shared_->verdict) shared_->verdict = std::move(found);
  }
  shared_->changed.notify_all();
  let_verdict_spread(lock);
  // A rank whose collectives fail gets to `settle` by itself, and leaves in good order.
  const auto leaving = [this] { return shared_->settling || shared_->stopping; };
  if (shared_->changed.wait_for(lock, 4 * beat_interval, leaving) || !on_verdict_) return;
  const Verdict verdict = shared_->verdict.value();
  lock.unlock();
  on_verdict_(verdict);
}

void Watchdog::let_verdict_spread(std::unique_lock<std::mutex>& lock) {
  shared_->changed.wait_for(lock, 4 * beat_interval,
                            [this] { return shared_->verdict_posted || shared_->messenger_ended; });
  // The store may live in rank 0, which therefore stays until the others have looked.
  if (shared_->rank == 0) shared_->changed.wait_for(lock, 3 * beat_interval, [] { return false; });
}

Verdict Watchdog::settle(const Verdict& own, bool may_be_echo) {
  std::unique_lock lock(shared_->mutex);
  shared_->settling = true;
  if (may_be_echo) {
    shared_->alarmed = true;
    shared_->changed.wait_for(lock, longest_settling, [this] { return shared_->verdict.has_value(); });
  }
  if (!shared_->verdict) shared_->verdict = own;
  let_verdict_spread(lock);
  return shared_->verdict.value();
}

}  // namespace fovea
