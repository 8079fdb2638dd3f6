#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fovea/core/base/file_handles.h>

namespace fovea {

/// What one command writes into a folder, by whichever function: while this lives, every file that its thread commits
/// there passes it.
///
/// The hidden file `.fovea-OWNER` lists the name and digest of each. A line is added before its file gets its name, so
/// wherever a kill falls, the file is the old or the new one, and listed. A file is replaced or removed only while it
/// matches a line, which tells Fovea's own from edited and foreign ones alike.
class Outputs : private AtomicFile::Watcher {
 public:
  /// Whether a file that matches no line is Fovea's all the same, as are those of format 1, which kept no lists.
  using Recognizer = std::function<bool(const Path&)>;

  Outputs(const Path& folder, const std::string& owner, Recognizer is_own = {});

  /// Whether `path` is free, or Fovea's and unchanged.
  bool may_replace(const Path& path) const;
  /// Throws InputError otherwise. Committing does the same, so this serves to refuse before the work.
  void require(const Path& path) const;
  /// For a file that the user has not named: `path`, or where that is the user's, STEM.fovea.EXTENSION.
  Path free_place_for(const Path& path) const;
  /// The same, with a warning where it is not `path`.
  Path place_for(const Path& path) const;

  std::vector<Path> listed() const;
  bool is_listed(const Path& path) const { return digests_.contains(name_of(path)); }
  /// Lists a file as Fovea's, as it is now.
  void adopt(const Path& path);
  /// Removes the listed files that have not been written again, unless they have been edited, and shortens the
  /// list. Until then it only grows, so processes may share it.
  void remove_stale();
  /// Logs what was written and what it replaced.
  void report() const;

 private:
  void before_commit(const Path& path, const Path& temporary) override;
  std::string name_of(const Path& path) const;
  void read_list() const;
  void shorten_list();
  void list(const std::string& name, const Path& content);

  Path folder_;
  Path list_path_;
  Recognizer is_own_;
  mutable std::map<std::string, std::set<std::string>> digests_;  ///< by name below the folder
  std::map<std::string, std::string> written_;                    ///< the names of this time, with their digests
  std::vector<std::string> replaced_;
  std::set<Path> swept_;
};

/// Whether the start of a regular file has `text`.
bool head_mentions(const Path& path, std::string_view text);

}  // namespace fovea
