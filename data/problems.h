#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <fovea/core/base/error.h>
#include <fovea/core/base/files.h>

namespace fovea {

struct Problem {
  std::string kind;  ///< a heading, such as "unreadable images"
  std::string message;
  std::string hint;
  Path image;  ///< the sample that it spoils, or the file that a warning is about
};

/// What is wrong with single samples of a split. A reader notes each here, leaves that sample out and goes on, so that
/// one pass finds them all. It is thread-safe.
class Problems {
 public:
  void add(std::string kind, const Path& image, const InputError& error);
  /// Runs `read`, and returns false after noting the InputError that it throws.
  bool attempt(const std::string& kind, const Path& image, const std::function<void()>& read);
  /// For something that is repaired or dropped without the loss of its sample.
  void warn(std::string kind, std::string message, std::string hint = {}, Path file = {});

  bool is_spoilt(const Path& image) const;
  size_t spoilt_samples() const;
  /// By kind and then by image, whatever the threads' timing was.
  std::vector<Problem> errors() const;
  std::vector<Problem> warnings() const;

  /// Throws InputError with the first few of each kind, if there is any error. `hint` is added to theirs.
  void raise(const std::string& hint = {}) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Problem> errors_;
  std::vector<Problem> warnings_;
  std::set<std::string> spoilt_;
};

namespace detail {
/// A heading per kind with its count, then at most `most` of its messages, then their hints.
std::string grouped_by_kind(const std::vector<Problem>& problems, size_t most);
}  // namespace detail

namespace kinds {
inline constexpr const char* unreadable_image = "unreadable images";
inline constexpr const char* unreadable_labels = "unreadable labels";
inline constexpr const char* missing_image = "labels without an image";
inline constexpr const char* unused_labels = "label files that no image uses";
inline constexpr const char* missing_labels = "images without labels";
inline constexpr const char* wrong_size = "images of another size than their labels";
}  // namespace kinds

}  // namespace fovea
