#pragma once

#include <future>
#include <vector>

#include <fovea/core/distributed/process_group.h>
#include <fovea/core/distributed/sockets.h>

namespace fovea::test {

/// Runs `work(ranks)` on `size` real ranks, each on a thread of this process, and returns their results in order.
/// On GPUs, rank i has GPU i.
template <class Work>
auto on_ranks(int size, Work work, const GroupOptions& options = {.timeout_seconds = 120}) {
  using Value = decltype(work(std::declval<Communicator&>()));
  ListeningSocket socket = listen_on_loopback(0);
  const int descriptor = socket.descriptor.release();
  std::vector<std::future<Value>> pending;
  for (int rank = 0; rank < size; ++rank) {
    pending.push_back(std::async(std::launch::async, [&, rank] {
      GroupOptions own = options;
      if (own.device.is_cuda()) own.device.set_index(static_cast<c10::DeviceIndex>(rank));
      const auto ranks =
          join_ranks({.rank = rank, .size = size, .port = socket.port, .listening_socket = descriptor}, own);
      try {
        Value value = work(*ranks);
        ranks->leave();
        return value;
      } catch (const std::exception&) {
        std::rethrow_exception(ranks->agree_on_failure(std::current_exception()));
      }
    }));
  }
  std::vector<Value> values;
  for (auto& result : pending) values.push_back(result.get());
  return values;
}

}  // namespace fovea::test
