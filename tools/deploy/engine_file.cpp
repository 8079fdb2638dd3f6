#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/tools/deploy/child_process.h>
#include <fovea/tools/deploy/engine_file.h>
#include <fovea/tools/deploy/trtexec.h>

namespace fovea {

bool is_engine_name(const Path& path) {
  return path.extension() == ".engine" || path.extension() == ".plan" || path.extension() == ".trt";
}

bool starts_as_engine(const Path& path) {
  const std::string head = InputFile(path).head(4);
  return head == "ftrt" || head == "ptrt";
}

bool is_engine(const Path& path) { return starts_as_engine(path) || is_engine_name(path); }

std::string describe_engine(const Path& path, const CudaFacts& facts) {
  const auto line = [](const char* label, const std::string& value) {
    return fmt::format("{:<14}{}\n", label, printable(value));
  };
  const Path record_path = beside_engine(path, ".json");
  std::string text = line("kind", "TensorRT engine");
  if (!exists(record_path))
    return text + line("built for", fmt::format("unknown: there is no {}, which 'fovea convert' writes",
                                                record_path.filename().string()));
  const Tree record = parse_json(read_file(record_path, 1 << 20, "an engine's record"), record_path.string());
  const auto recorded = [&](const char* key) { return record.at(key).text(); };
  text += line("built for", fmt::format("TensorRT {} on {} (compute capability {}); {}, batches up to {}",
                                        recorded("tensorrt"), recorded("gpu"), recorded("compute_capability"),
                                        recorded("precision"), recorded("max_batch")));

  std::vector<std::string> mismatches;
  if (recorded("bytes") != std::to_string(file_size(path)))
    mismatches.push_back(fmt::format("it had {} bytes, so it is cut short or was built again", recorded("bytes")));
  const auto trtexec = find_trtexec(std::nullopt);
  const auto version = trtexec ? version_in_banner(run_child(*trtexec, {"--help"}).output) : std::nullopt;
  if (!version) text += line("TensorRT", "not compared: no trtexec answers here");
  if (version && version != recorded("tensorrt"))
    mismatches.push_back(
        fmt::format("this machine has TensorRT {}, and an engine loads only in the version that built it", *version));
  std::vector<std::string> gpus;
  bool has_its_gpu = false;
  for (const Gpu& gpu : facts.driver.gpus) {
    const std::string capability = fmt::format("{}.{}", gpu.capability / 10, gpu.capability % 10);
    gpus.push_back(fmt::format("{} ({})", gpu.name, capability));
    has_its_gpu |= capability == recorded("compute_capability");
  }
  if (!has_its_gpu)
    mismatches.push_back(fmt::format("this machine has {}, and an engine runs only on its own compute capability",
                                     gpus.empty() ? "no GPU" : first_few(gpus)));
  for (const std::string& mismatch : mismatches) text += line("mismatch", mismatch);
  return text +
         line("here", mismatches.empty()
                          ? "no mismatch is seen"
                          : "build it again on the machine that is to run it, with 'fovea convert' or build_engine.sh");
}

}  // namespace fovea
