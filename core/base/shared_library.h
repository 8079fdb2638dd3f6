#pragma once

#include <string>
#include <vector>

#include <fovea/core/base/files.h>

namespace fovea {

/// A library that is opened at run time, and stays open until the process ends.
class SharedLibrary {
 public:
  /// `name` is a path, or a name for the system to look up. Throws RunError with `hint` where it cannot be opened.
  SharedLibrary(const Path& name, const std::string& hint);

  /// Throws RunError where the library lacks it.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  Path name_;
  void* handle_;
};

/// The folders from which this process has loaded Fovea and LibTorch.
Path own_library_folder();
Path torch_library_folder();

/// The files that a shell pattern matches below `folder`, in order.
std::vector<Path> files_matching(const Path& folder, const std::string& pattern);

}  // namespace fovea
