#include <bit>

#include <fovea/core/base/log.h>
#include <fovea/tools/deploy/companions.h>

namespace fovea {

namespace {

Path write_beside(const Path& onnx, const std::string& name, const std::string& text) {
  Path path = onnx.parent_path() / name;
  const auto is_own = [&] {
    if (onnx.parent_path().filename() == "export") return onnx.filename() == "model.onnx";
    if (!exists(path)) return true;
    const std::string old = InputFile(path).head(text.size() + 4096);
    return old == text || old.find(fmt::format("# For {}. ", onnx.filename().string())) != std::string::npos;
  };
  if (!is_own()) {
    path = Path(onnx).replace_extension("." + name);
    log::info("the name {} there is another file's, so this export's is {}", name, path.filename().string());
  }
  write_file(path, text);
  return path;
}

}  // namespace

void write_companions(const Path& onnx, ExportedFile file, const Network& network, const ClassTable& classes,
                      TensorRt target) {
  file.engine.onnx = onnx.filename();
  file.engine.engine = onnx.filename().replace_extension(".engine");
  file.labels_name = write_beside(onnx, "labels.txt", labels_text(file, network)).filename();
  write_beside(onnx, "nvinfer_config.txt", nvinfer_config(file, network, classes));
  const std::string for_encrypted = fmt::format(
      "#!/bin/sh\n# For {}. It is encrypted, so trtexec cannot read it.\necho 'error: the export is encrypted; build "
      "its engine with: fovea convert -k KEY FILE' >&2\nexit 2\n",
      onnx.filename().string());
  const Path script =
      write_beside(onnx, "build_engine.sh", file.is_encrypted ? for_encrypted : build_script(file.engine, target));
  using std::filesystem::perms;
  std::error_code ignored;  // `sh build_engine.sh` serves on a file system without modes
  permissions(script, perms::owner_exec | perms::group_exec | perms::others_exec, std::filesystem::perm_options::add,
              ignored);
}

std::string calibration_cache(const ValueRanges& ranges, const OnnxFile& file, TensorRt target) {
  std::string text = fmt::format("TRT-{}-EntropyCalibration2\n", target == TensorRt::v8_5   ? 8502
                                                                 : target == TensorRt::v8_6 ? 8602
                                                                                            : 100300);
  for (const auto& [id, range] : ranges) {
    const auto scale = static_cast<float>(std::max(range, least_int8_range) / int8_levels);
    text += fmt::format("{}: {:08x}\n", file.tensor_names.at(id), std::bit_cast<uint32_t>(scale));
  }
  return text;
}

}  // namespace fovea
