#pragma once

#include <fovea/core/kernels/nms.h>
#include <fovea/core/kernels/packs.h>

namespace fovea::kernels {

inline constexpr int boxes_a_word = 64;

/// For each box and each word of 64 boxes, which of those it would suppress. Only the words from a box's own on are
/// written. A block has one word and a run of boxes.
struct MarkOverlaps {
  struct Shared {
    Floats<4> boxes[boxes_a_word];
    int64_t groups[boxes_a_word];
  };

  const float* boxes;     ///< [images, length, 4], best first
  const int64_t* groups;  ///< [images, length]
  uint64_t* marks;        ///< [images, words, length]
  int length;
  float max_iou;

  FOVEA_PORTABLE int words() const { return divided_up(length, boxes_a_word); }
  FOVEA_PORTABLE int runs() const { return divided_up(length, threads_per_block); }

  FOVEA_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int first_box = block.index % runs() * threads_per_block;
    const int word = block.index / runs() % words();
    const int image = block.index / runs() / words();
    const int first_other = word * boxes_a_word;
    const int others = lesser(length - first_other, boxes_a_word);
    if (first_box >= first_other + others) return;
    if (block.thread < others) {
      const int other = image * length + first_other + block.thread;
      shared.boxes[block.thread] = load<4>(boxes + 4 * other);
      shared.groups[block.thread] = load_one(groups + other);
    }
    block.wait_for_all();
    const int box = first_box + block.thread;
    if (box >= first_other + others) return;
    const Floats<4> own = load<4>(boxes + 4 * (image * length + box));
    const int64_t group = load_one(groups + (image * length + box));
    uint64_t bits = 0;
    for (int other = greater(box + 1 - first_other, 0); other < others; ++other) {
      if (shared.groups[other] == group && overlap(own.items, shared.boxes[other].items, max_iou))
        bits |= uint64_t{1} << other;
    }
    store_one(marks + ((image * words() + word) * length + box), bits);
  }
};

/// The greedy choice, a word at a time, with a block for each image. All threads gather what the boxes kept so far
/// suppress in the word, and then one thread settles the word's own boxes. So there are two barriers for 64 boxes.
struct KeepUnmarked {
  static constexpr int most_words = 512;
  struct Shared {
    uint64_t kept[most_words];
    uint64_t within_word[boxes_a_word];
    unsigned long long suppressed;  // atomicOr's own type
    int found;
  };

  const uint64_t* marks;
  const float* scores;  ///< [images, length], negative for padding
  int64_t* kept;        ///< [images, count]; positions that stay unused are not written
  int length;
  int count;

  FOVEA_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int words = divided_up(length, boxes_a_word);
    if (block.thread == 0) shared.suppressed = shared.found = 0;
    block.wait_for_all();
    for (int word = 0; word < words && shared.found < count; ++word) {
      const uint64_t* of_word = marks + (block.index * words + word) * length;
      const int first = word * boxes_a_word;
      uint64_t bits = 0;
      for (int box = block.thread; box < first; box += threads_per_block) {
        const uint64_t marked = load_one(of_word + box);
        bits |= (shared.kept[box / boxes_a_word] >> box % boxes_a_word & 1) != 0 ? marked : 0;
      }
      if (const int box = first + block.thread; block.thread < boxes_a_word) {
        const bool is_candidate = box < length && load_one(scores + (block.index * length + box)) >= 0;
        shared.within_word[block.thread] = is_candidate ? load_one(of_word + box) : 0;
        bits |= is_candidate ? 0 : uint64_t{1} << block.thread;
      }
      if (bits != 0) merge_into(shared.suppressed, bits);
      block.wait_for_all();
      if (block.thread == 0) settle(word, kept + block.index * count, shared);
      block.wait_for_all();
    }
  }

  FOVEA_PORTABLE void settle(int word, int64_t* own_kept, Shared& shared) const {
    uint64_t suppressed = shared.suppressed;
    int found = shared.found;
    for (int box = 0; box < boxes_a_word && found < count; ++box) {
      if ((suppressed >> box & 1) != 0) continue;
      suppressed |= shared.within_word[box];
      store_one<int64_t>(own_kept + found++, word * boxes_a_word + box);
    }
    shared.kept[word] = ~suppressed;
    shared.suppressed = 0;
    shared.found = found;
  }

  FOVEA_PORTABLE static void merge_into(unsigned long long& all, uint64_t bits) {
#ifdef __CUDA_ARCH__
    atomicOr(&all, bits);
#else
    all |= bits;
#endif
  }
};

}  // namespace fovea::kernels
