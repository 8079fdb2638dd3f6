#include <regex>

#include <ATen/Version.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <glob.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/shared_library.h>

namespace fovea {
namespace {

template <class Function>
Path folder_holding(Function* function) {
  Dl_info info{};
  dladdr(reinterpret_cast<const void*>(function), &info);
  return std::filesystem::weakly_canonical(info.dli_fname).parent_path();
}

}  // namespace

SharedLibrary::SharedLibrary(const Path& name, const std::string& hint)
    : name_(name), handle_(dlopen(name.c_str(), RTLD_NOW)) {
  if (handle_ == nullptr) throw RunError(fmt::format("{} cannot be loaded: {}", name.string(), dlerror()), hint);
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw RunError(fmt::format("{}: has no function {}", name_.string(), name));
  return address;
}

Path own_library_folder() { return folder_holding(own_library_folder); }

Path torch_library_folder() { return folder_holding(at::show_config); }

std::vector<Path> files_matching(const Path& folder, const std::string& pattern) {
  const std::string literal_folder = std::regex_replace(folder.string(), std::regex(R"([*?[\\])"), R"(\$&)");
  glob_t found{};
  glob((literal_folder + "/" + pattern).c_str(), 0, nullptr, &found);
  std::vector<Path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return files;
}

}  // namespace fovea
