#pragma once

#include <map>
#include <mutex>
#include <set>

#include <c10/core/Allocator.h>

namespace fovea::cpu {

/// Best fit in one range of addresses that only grows, with neighbouring free blocks joined. A training step frees and
/// takes the same large blocks again and again; here they stay mapped, in huge pages, and no small object pins a gap.
class Arena {
 public:
  /// It reserves addresses, not memory.
  explicit Arena(size_t capacity);
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Aligned to 64 bytes; null where there is no room.
  void* take(size_t bytes);
  void give_back(void* block);
  bool holds(const void* block) const {
    return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start_) < capacity_;
  }
  /// The most that has been in use, gaps included.
  size_t extent() const;

 private:
  void add_gap(size_t offset, size_t size);
  void remove_gap(std::map<size_t, size_t>::iterator gap);
  bool grow(size_t needed);

  char* start_;
  size_t capacity_;
  mutable std::mutex mutex_;
  size_t extent_ = 0;
  std::map<size_t, size_t> blocks_;  ///< offset to size, like `gaps_`
  std::map<size_t, size_t> gaps_;
  std::set<std::pair<size_t, size_t>> gaps_by_size_;
};

/// Makes LibTorch take the CPU's large tensors from an Arena for the rest of the process. The executables do so to
/// train.
void use_caching_allocator();

}  // namespace fovea::cpu
