#pragma once

#include <optional>
#include <utility>

#include <fovea/core/base/files.h>

namespace fovea {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// A regular file, open for reading. Anything else is an InputError, so a FIFO never makes a reader hang.
class InputFile {
 public:
  explicit InputFile(Path path);
  /// A file whose content is in memory, as after decryption.
  InputFile(Path path, std::string content)
      : path_(std::move(path)), size_(content.size()), content_(std::move(content)) {}

  const Path& path() const { return path_; }
  const std::optional<std::string>& content_in_memory() const { return content_; }

  size_t size() const { return size_; }
  /// As `read_file` does.
  void require_at_most(size_t max_bytes, std::string_view what) const;
  void read(size_t offset, void* destination, size_t bytes) const;
  /// Up to `bytes` bytes from the start.
  std::string head(size_t bytes) const;

 private:
  Path path_;
  Descriptor descriptor_;
  size_t size_ = 0;
  std::optional<std::string> content_;
};

/// A file that is written under a hidden name and gets its own only from `commit`. Dropped uncommitted, it leaves
/// nothing behind.
class AtomicFile {
 public:
  /// While one lives, it sees every file that its thread commits.
  class Watcher {
   public:
    Watcher();
    virtual ~Watcher();
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;

    /// `temporary` is whole, and becomes `path` unless this throws.
    virtual void before_commit(const Path& path, const Path& temporary) = 0;

   private:
    Watcher* outer_;
  };

  /// `hidden_extension` ends the hidden name, for a library that chooses its format by that.
  explicit AtomicFile(Path path, std::string_view hidden_extension = {});
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  const Path& temporary_path() const { return temporary_; }
  void write(std::string_view bytes);
  /// Drops what has been written.
  void clear();
  /// Waits until the content is on the disk.
  void sync();
  void commit();

  /// Deletes what killed processes left in `folder`. Files that are still being written are locked, and stay.
  static void remove_leftovers(const Path& folder);

 private:
  Path path_;
  Path temporary_;
  Descriptor descriptor_;
};

/// With `reserve`, the file system is asked to keep room for that many further bytes, which a full disk then cannot
/// refuse.
void append_to_file(const Path& path, std::string_view bytes, size_t reserve = 0);
void make_folder(const Path& path);
/// Renames a file by adding `ending`, and a number where that name is taken. Returns the new path.
Path set_aside(const Path& path, std::string_view ending);

/// A new folder among the system's temporary files, removed with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

/// Keeps other processes out of a folder. The system releases it when the process ends, however that happens.
class FolderLock {
 public:
  explicit FolderLock(const Path& folder);

 private:
  Descriptor descriptor_;
};

}  // namespace fovea
