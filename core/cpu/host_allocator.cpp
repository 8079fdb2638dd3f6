#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <fovea/core/base/memory.h>
#include <fovea/core/cpu/host_allocator.h>
#include <fovea/core/torch/devices.h>

namespace fovea::cpu {

namespace {

constexpr size_t huge_page = size_t{2} << 20;

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// It is never destroyed, since tensors may outlive everything else.
Arena& shared_arena() {
  static auto* arena = new Arena(2 * memory_limit().bytes);
  return *arena;
}

class CachingAllocator : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    constexpr size_t least_bytes = 32768;
    void* block = bytes >= least_bytes ? shared_arena().take(bytes) : nullptr;
    if (block == nullptr) block = libtorch::allocate_on_host(bytes);
    return {block, block, release, c10::kCPU};
  }
  // oneDNN takes its scratch memory as bare pointers.
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }

 private:
  static void release(void* block) {
    if (shared_arena().holds(block)) {
      shared_arena().give_back(block);
    } else {
      libtorch::free_on_host(block);
    }
  }
};

}  // namespace

Arena::Arena(size_t capacity) : capacity_(rounded_up(capacity, huge_page)) {
  start_ = static_cast<char*>(mmap(nullptr, capacity_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start_ == MAP_FAILED) capacity_ = 0;
  if (capacity_ > 0) madvise(start_, capacity_, MADV_HUGEPAGE);
}

Arena::~Arena() {
  if (capacity_ > 0) munmap(start_, capacity_);
}

void Arena::remove_gap(std::map<size_t, size_t>::iterator gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

void Arena::add_gap(size_t offset, size_t size) {
  if (const auto after = gaps_.find(offset + size); after != gaps_.end()) {
    size += after->second;
    remove_gap(after);
  }
  const auto next = gaps_.lower_bound(offset);
  if (const auto before = next == gaps_.begin() ? gaps_.end() : std::prev(next);
      before != gaps_.end() && before->first + before->second == offset) {
    offset = before->first;
    size += before->second;
    remove_gap(before);
  }
  gaps_[offset] = size;
  gaps_by_size_.emplace(size, offset);
}

bool Arena::grow(size_t needed) {
  const bool ends_in_gap = !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == extent_;
  const size_t more = rounded_up(needed - (ends_in_gap ? gaps_.rbegin()->second : 0), huge_page);
  if (more > capacity_ - extent_ || mprotect(start_ + extent_, more, PROT_READ | PROT_WRITE) != 0) return false;
  add_gap(std::exchange(extent_, extent_ + more), more);
  return true;
}

void* Arena::take(size_t bytes) {
  if (bytes > capacity_) return nullptr;
  // The odd line keeps maps that are walked side by side out of each other's cache sets.
  const size_t size = rounded_up(bytes, 128) + 320;
  const std::scoped_lock lock(mutex_);
  if (gaps_by_size_.lower_bound({size, 0}) == gaps_by_size_.end() && !grow(size)) return nullptr;
  const auto [room, offset] = *gaps_by_size_.lower_bound({size, 0});
  remove_gap(gaps_.find(offset));
  if (room > size) add_gap(offset + size, room - size);
  blocks_[offset] = size;
  return start_ + offset;
}

void Arena::give_back(void* block) {
  const std::scoped_lock lock(mutex_);
  const auto taken = blocks_.extract(static_cast<char*>(block) - start_);
  add_gap(taken.key(), taken.mapped());
}

size_t Arena::extent() const {
  const std::scoped_lock lock(mutex_);
  return extent_;
}

void use_caching_allocator() {
  static auto* allocator = new CachingAllocator;
  c10::SetCPUAllocator(allocator, /*priority=*/1);
}

}  // namespace fovea::cpu
