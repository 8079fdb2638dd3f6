#include <fovea/tests/tools/program.h>

namespace fovea::test {
namespace {

/// With a script that stands in for trtexec: it notes its arguments, and does what $THEN says before it writes a file.
class Convert : public Project {
 protected:
  void SetUp() override {
    ASSERT_EQ(train({"train.epochs=1"}).status, 0);
    succeeded({"export", "-e", "spec.yaml", "-o", "a b/model.onnx"});
    permissions(folder_.write("bin/trtexec", R"(#!/bin/sh
echo "&&&& RUNNING TensorRT.trtexec [TensorRT v${VERSION:-100300}] # trtexec $*"
[ "$1" = --help ] && exit 0
printf '%s\n' "$@" "key:${FOVEA_KEY:-}" >"$HOME/arguments"
echo "[I] Selected Device: Orin"
echo "[I] Compute Capability: 8.7"
eval "${THEN:-}"
{ printf ftrt; head -c 200 "${1#--onnx=}"; } >"${2#--saveEngine=}"
)"),
                std::filesystem::perms::owner_all);
  }

  Words environment(Words more = {}) const {
    more.insert(more.end(),
                {"PATH=" + (folder_ / "bin").string() + ":/usr/bin:/bin", "HOME=" + folder_.path().string()});
    return more;
  }
  /// Those after the two paths.
  std::string flags_of(Words words, const Words& variables = {}) const {
    words.insert(words.begin(), "convert");
    succeeded(words, environment(variables));
    return noted_flags();
  }
  std::string noted_flags() const {
    const Words lines = lines_of(read_file(folder_ / "arguments"));
    EXPECT_EQ(lines.back(), "key:");
    return fmt::format("{}", fmt::join(lines.begin() + 2, lines.end() - 1, " "));
  }

  const std::string model_ = "a b/model.onnx";
  const std::string shapes_ =
      "--minShapes=images:1x3x32x32 --optShapes=images:1x3x32x32 --maxShapes=images:4x3x32x32 "
      "--memPoolSize=workspace:1024 ";
};

TEST_F(Convert, EachVersionGetsItsOwnFlagsFromTheCommandAndFromTheScript) {
  succeeded({"export", "-e", "spec.yaml", "-o", model_, "--precision", "fp16", "--tensorrt", "8.5"});
  for (const auto& [version, rest] : {std::pair("8502", "--buildOnly --fp16"),
                                      {"8602", "--skipInference --fp16"},
                                      {"100300", "--skipInference --stronglyTyped"},
                                      {"110000", "--skipInference"}}) {
    const std::string variable = fmt::format("VERSION={}", version);
    EXPECT_EQ(flags_of({model_}, {variable}), shapes_ + rest);
    remove(folder_ / "arguments");
    EXPECT_EQ(Program({folder_ / "a b/build_engine.sh"}, folder_.path(), environment({variable})).wait().status, 0);
    EXPECT_EQ(noted_flags(), shapes_ + rest);
  }
}

TEST_F(Convert, TakesTaoConvertersFlagsAndAnEncryptedFile) {
  succeeded({"export", "-e", "spec.yaml", "-o", "secret.onnx", "-k", "key"});
  EXPECT_EQ(flags_of({"-k", "key", "-d", "3,32,32", "-o", "predictions/Softmax", "-e", "out/x.engine", "-t", "fp16",
                      "-p", "input_1,1x3x32x32,2x3x32x32,8x3x32x32", "-w", "2147483648", "secret.onnx"}),
            "--minShapes=images:1x3x32x32 --optShapes=images:2x3x32x32 --maxShapes=images:8x3x32x32 "
            "--memPoolSize=workspace:2048 --skipInference --fp16");
  EXPECT_EQ(read_file(folder_ / "out/x.engine").substr(4), read_file(folder_ / model_).substr(0, 200));
  EXPECT_MENTIONS(flags_of({"-m", "16", model_}), "--maxShapes=images:16x");
  flags_of({"-m", model_, "-o", "named.engine"});
  EXPECT_TRUE(exists(folder_ / "named.engine"));
}

TEST_F(Convert, ExplainsEachFailureAndKeepsTheOldEngine) {
  flags_of({model_});
  const std::string engine = read_file(folder_ / "a b/model.engine");
  const auto expect = [&](Words words, const std::string& variable, int status, const std::string& part) {
    words.insert(words.begin(), {"convert", model_});
    const Finished finished = fovea(words, environment({variable}));
    EXPECT_EQ(finished.status, status);
    EXPECT_MENTIONS(finished.err, part);
    EXPECT_EQ(read_file(folder_ / "a b/model.engine"), engine);
  };
  expect({}, "TRTEXEC=/nowhere/trtexec", 2, "there is no trtexec at /nowhere/trtexec");
  expect({}, "VERSION=7103", 2, "need 8.5 or later");
  expect({}, "THEN=echo '[E] Could not find any implementation: insufficient workspace'; exit 1", 1,
         "raise --workspace");
  expect({}, "THEN=kill -9 $$", 1, "lower --workspace (now 1024 MiB)");
  expect({}, "THEN=exit 0", 1, "wrote no engine");
  expect({"-t", "fp16"}, "VERSION=110000", 2, "export it with --precision fp16");
  expect({"-t", "int8"}, "VERSION=8602", 2, "needs a calibration cache");
  expect({"-d", "3,544,960"}, "VERSION=8602", 2, "takes 3x32x32");
  expect({"-e", "spec.yaml"}, "VERSION=8602", 2, "is no engine, so it is not replaced");
}

TEST_F(Convert, InfoExplainsAMismatch) {
  flags_of({model_}, {"VERSION=8602"});
  const std::string told = succeeded({"info", "a b/model.engine"}, environment()).out;
  EXPECT_MENTIONS(told, "TensorRT 8.6.2 on Orin (compute capability 8.7)");
  EXPECT_MENTIONS(told, "this machine has TensorRT 10.3.0");
  EXPECT_MENTIONS(told, "runs only on its own compute capability");
}

}  // namespace

}  // namespace fovea::test
