#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/log.h>
#include <fovea/core/base/text.h>
#include <fovea/core/io/http.h>
#include <fovea/core/io/hub.h>
#include <fovea/core/weights/weight_file.h>

namespace fovea {
namespace {

namespace fs = std::filesystem;

constexpr std::array hub_file_names{"model.safetensors", "pytorch_model.bin"};

Path path_variable(const char* name, const Path& otherwise) {
  const auto value = environment_variable(name);
  return value ? resolve_path(*value, fs::current_path()) : otherwise;
}

Path hub_home() {
  return path_variable("HF_HOME", path_variable("XDG_CACHE_HOME", resolve_path("~/.cache", {})) / "huggingface");
}

Path repository_folder(const HubName& name) {
  const auto parts = split(name.repository, '/');
  return path_variable("HF_HUB_CACHE", path_variable("HUGGINGFACE_HUB_CACHE", hub_home() / "hub")) /
         fmt::format("models--{}", fmt::join(parts, "--"));
}

bool is_offline() {
  return std::ranges::any_of(std::array{"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}, [](const char* name) {
    const std::string value = lowercase(environment_variable(name).value_or(""));
    return value == "1" || value == "true" || value == "yes" || value == "on";
  });
}

std::optional<std::string> hub_token() {
  if (auto token = environment_variable("HF_TOKEN")) return token;
  const Path file = path_variable("HF_TOKEN_PATH", hub_home() / "token");
  std::error_code ignored;
  return fs::exists(file, ignored) ? std::optional(std::string(trim(read_file(file)))) : std::nullopt;
}

std::optional<Path> find_cached(const HubName& name, const Path& folder) {
  const Path reference = folder / "refs" / name.revision;
  const std::string commit = fs::exists(reference) ? std::string(trim(read_file(reference))) : name.revision;
  for (const char* file : hub_file_names) {
    if (Path path = folder / "snapshots" / commit / file; fs::exists(path)) return path;
  }
  return std::nullopt;
}

/// The response's commit becomes a folder's name, so only a plain one is taken.
std::string commit_of(const HttpResponse& response, const std::string& url) {
  const auto header = response.headers.find("x-repo-commit");
  if (header == response.headers.end() || header->second.empty() ||
      !std::ranges::all_of(header->second, [](unsigned char letter) { return std::isxdigit(letter) != 0; })) {
    throw RunError(url + ": the answer names no commit, so it did not come from a Hugging Face hub",
                   "check HF_ENDPOINT, and whether a proxy wants you to sign in");
  }
  return header->second;
}

Path download(const HubName& name, const Path& folder) {
  std::string endpoint = environment_variable("HF_ENDPOINT").value_or("https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  log::info("{}: downloading from {}", name.text(), endpoint);
  long status = 0;
  for (const char* file_name : hub_file_names) {
    const std::string url = fmt::format("{}/{}/resolve/{}/{}", endpoint, name.repository, name.revision, file_name);
    // Mirrors name the commit only in their answer to HEAD.
    const HttpResponse response = http_get(url, hub_token(), nullptr);
    status = response.status;
    if (status == 404) continue;
    if (status != 200) break;

    const std::string commit = commit_of(response, url);
    Path path = folder / "snapshots" / commit / file_name;
    AtomicFile file(path);
    status = http_get(url, hub_token(), &file).status;
    if (status != 200) break;
    file.commit();
    if (commit != name.revision) write_file(folder / "refs" / name.revision, commit);
    return path;
  }
  if (status != 401 && status != 403 && status != 404) {
    throw RunError(fmt::format("{}: {} answered with HTTP status {}", name.text(), endpoint, status),
                   "try again later");
  }
  throw InputError(fmt::format("'{}' is no file here, and {} gives no weights of that name (HTTP status {})",
                               name.text(), endpoint, status),
                   "check the spelling of model.pretrained; a private or gated model needs HF_TOKEN");
}

}  // namespace

Path fetch_from_hub(const HubName& name) {
  const Path folder = repository_folder(name);
  if (const auto cached = find_cached(name, folder)) return *cached;
  if (is_offline()) {
    throw InputError(
        fmt::format("{}: is not in {}, and offline mode is on", name.text(), folder.parent_path().string()),
        fmt::format("run 'fovea fetch {}' where there is a network, with the same HF_HOME", name.text()));
  }
  return download(name, folder);
}

Pretrained load_pretrained(const WeightsSource& source, const Key& key) {
  if (const auto* path = std::get_if<Path>(&source)) return read_pretrained(*path, path->string(), key);
  const auto& name = std::get<HubName>(source);
  if (name.repository.starts_with("timm/tf_")) {
    log::warn("{} was trained with TensorFlow's padding, which Fovea lacks, so it needs fine-tuning", name.text());
  }
  return read_pretrained(fetch_from_hub(name), name.text());
}

}  // namespace fovea
