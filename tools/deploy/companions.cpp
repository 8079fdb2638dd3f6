#include <bit>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/log.h>
#include <fovea/tools/deploy/companions.h>

namespace fovea {

namespace {

/// Whether the plain names in its folder are free, or this export's from before.
bool has_plain_names(const Path& onnx, const std::string& labels) {
  const Path folder = onnx.parent_path();
  if (exists(folder / "nvinfer_config.txt"))
    return InputFile(folder / "nvinfer_config.txt")
        .head(4096)
        .starts_with(fmt::format("# For {}. ", onnx.filename().string()));
  return !exists(folder / "build_engine.sh") &&
         (!exists(folder / "labels.txt") || read_file(folder / "labels.txt") == labels);
}

/// nvinfer takes an engine that is there, whatever it was built from.
void set_old_engine_aside(const Path& engine) {
  if (!exists(engine)) return;
  const Path aside = engine.string() + ".old";
  rename(engine, aside);
  log::warn("{} was built from an earlier export, and is now {}; build it again", engine.string(),
            aside.filename().string());
}

}  // namespace

void write_companions(const Path& onnx, ExportedFile file, const Network& network, const ClassTable& classes,
                      TensorRt target) {
  file.engine.onnx = onnx.filename();
  file.engine.engine = onnx.filename().replace_extension(".engine");
  set_old_engine_aside(onnx.parent_path() / file.engine.engine);
  const std::string labels = labels_text(file, network);
  const bool is_plain = has_plain_names(onnx, labels);
  if (!is_plain)
    log::info(
        "the names labels.txt, nvinfer_config.txt and build_engine.sh are taken there, so this export's start with "
        "'{}.'",
        onnx.stem().string());
  const auto write_beside = [&](const std::string& name, const std::string& text) {
    Path path = is_plain ? onnx.parent_path() / name : Path(onnx).replace_extension("." + name);
    write_file(path, text);
    return path;
  };
  file.labels_name = write_beside("labels.txt", labels).filename();
  write_beside("nvinfer_config.txt", nvinfer_config(file, network, classes));
  const std::string for_encrypted = fmt::format(
      "#!/bin/sh\n# For {}. It is encrypted, so trtexec cannot read it.\necho 'error: the export is encrypted; build "
      "its engine with: fovea convert -k KEY FILE' >&2\nexit 2\n",
      onnx.filename().string());
  const Path script =
      write_beside("build_engine.sh", file.is_encrypted ? for_encrypted : build_script(file.engine, target));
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
