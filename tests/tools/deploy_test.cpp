#include <fstream>

#include <fovea/core/base/json.h>
#include <fovea/core/io/encryption.h>
#include <fovea/core/weights/weight_file.h>
#include <fovea/data/synthetic/shapes.h>
#include <fovea/models/networks.h>
#include <fovea/tests/tools/program.h>
#include <fovea/tools/run/read_spec.h>
#include <fovea/tools/workflows/export.h>
#include <fovea/tools/workflows/prune.h>

namespace fovea::test {
namespace {

class EveryDeployed : public Project, public testing::WithParamInterface<std::string> {};

TEST_P(EveryDeployed, PrunedToHalfRetrainsAndExportsInEachPrecision) {
  write_project(GetParam());
  succeeded({"train", "-e", "spec.yaml", "train.epochs=4", "train.optimizer.l1=1e-6"});

  const std::string report =
      succeeded({"prune", "-e", "spec.yaml", "-o", "half.safetensors", "--keep", "0.5", "--min-filters", "8"}).out;
  const double kept = parse_number(report.substr(report.rfind('(') + 1, 5)).value();
  EXPECT_LE(kept, 0.5) << report;
  EXPECT_GT(kept, 0.45) << report;
  const Words retrained{"-e", "spec.yaml", "-r", "again", "model.pretrained=half.safetensors"};
  const auto step = [&](Words words) {
    words.insert(words.begin() + 1, retrained.begin(), retrained.end());
    return succeeded(words);
  };
  step({"train", "train.epochs=1", "train.qat=true"});
  EXPECT_MENTIONS(step({"train", "train.epochs=2", "train.qat=true"}).err, "resuming");
  EXPECT_MENTIONS(step({"export"}).err, "ONNX Runtime matches the checkpoint");
  const auto size = [&](const char* name) { return static_cast<double>(file_size(folder_ / name)); };
  EXPECT_LT(size("again/export/model.onnx"), 0.95 * size("run/checkpoints/best.safetensors"));
  EXPECT_MENTIONS(step({"export", "-o", "half.onnx", "--precision", "fp16"}).out, "as exported");
  EXPECT_MENTIONS(step({"export", "-o", "quarter.onnx", "--precision", "int8"}).err,
                  "ranges come from quantisation-aware training");
  EXPECT_LT(size("half.onnx"), 0.6 * size("again/export/model.onnx"));
  EXPECT_LT(size("quarter.onnx"), 0.4 * size("again/export/model.onnx"));
  step({"evaluate", "-m", "quarter.onnx"});
  succeeded({"prune", "-m", "again/checkpoints/best.safetensors", "-o", "less.safetensors", "--threshold", "0.9"});
  step({"evaluate", "-m", "less.safetensors"});
}

INSTANTIATE_TEST_SUITE_P(Networks, EveryDeployed, testing::ValuesIn(networks().names()),
                         [](const auto& entry) { return entry.param; });

class Deploy : public Project {};

TEST_F(Deploy, BadRequestsAreRefusedAndLoseNothing) {
  ASSERT_EQ(train().status, 0);
  const std::string best = "run/checkpoints/best.safetensors";
  const std::string before = read_file(folder_ / best);
  expect_refusal({"prune", "-m", best, "-o", best}, "which pruning does not replace");
  expect_refusal({"prune", "-m", best, "-o", "p", "--keep", "0.001"}, "is the least that pruning leaves");
  expect_refusal({"prune", "-m", best, "-o", "p", "--equalization", "unoin"}, "must be union, intersection");
  expect_refusal({"prune", "-m", best, "-o", "spec.yaml"}, "which pruning does not replace");
  expect_refusal({"prune", "-m", "run/checkpoints/last.safetensors", "-o", best}, "which pruning does not replace");
  expect_refusal({"export", "-m", best, "--calibration", "max"}, "add --precision int8");
  expect_refusal({"export", "-m", best, "--tensorrt", "7"}, "8.5");
  EXPECT_EQ(read_file(folder_ / best), before);
  EXPECT_FALSE(exists(folder_ / "p"));
}

TEST_F(Deploy, TheCalibrationCacheHasTheFloatBitsOfEachStep) {
  ASSERT_EQ(train().status, 0);
  succeeded({"export", "-m", "run/checkpoints/best.safetensors", "--precision", "int8", "--calibration", "max",
             "--tensorrt", "8.6"});
  const std::vector<std::string> lines = lines_of(read_file(folder_ / "run/export/model.fp32.cal.bin"));
  EXPECT_EQ(lines.at(0), "TRT-8602-EntropyCalibration2");
  const std::string graph = read_file(folder_ / "run/export/model.fp32.onnx");
  for (const std::string& line : std::span(lines).subspan(1))
    EXPECT_TRUE(mentions(graph, line.substr(0, line.rfind(':')))) << line;
  // The first tensor is the normalised image, which ImageNet's statistics keep within 2.64.
  const float range =
      127 *
      std::bit_cast<float>(static_cast<uint32_t>(std::stoul(lines.at(1).substr(lines[1].size() - 8), nullptr, 16)));
  EXPECT_GT(range, 1.5);
  EXPECT_LT(range, 2.65);
}

TEST_F(Deploy, AnExportKeepsOtherExportsFilesAndSetsItsOldEngineAside) {
  ASSERT_EQ(train().status, 0);
  succeeded({"export", "-e", "spec.yaml", "-o", "export/first.onnx"});
  folder_.write("export/first.engine", "old");
  succeeded({"export", "-e", "spec.yaml", "-o", "export/second.onnx", "--layout", "deepstream",
             "model.deepstream_style=pyt6"});
  EXPECT_MENTIONS(read_file(folder_ / "export/nvinfer_config.txt"), "onnx-file=first.onnx");
  EXPECT_MENTIONS(read_file(folder_ / "export/second.nvinfer_config.txt"), "output-blob-names=output\n");
  succeeded({"export", "-e", "spec.yaml", "-o", "export/first.onnx", "--layout", "deepstream"});
  EXPECT_EQ(read_file(folder_ / "export/labels.txt"), "circle;cross;square;triangle\n");
  EXPECT_FALSE(exists(folder_ / "export/first.engine"));
  EXPECT_EQ(read_file(folder_ / "export/first.engine.old"), "old");
}

class Keys : public Project {
 protected:
  const std::string key_ = "correct-horse-battery";
};

TEST_F(Keys, EveryCommandReadsWhatIsEncryptedAndNoFileHoldsTheKey) {
  folder_.write("key.txt", key_ + "\n");
  std::string said = succeeded({"train", "-e", "spec.yaml", "-k", key_, "--gpus", "2", "train.epochs=1"}).err;
  said += succeeded({"train", "-e", "spec.yaml", "--key-file", "key.txt"}).err;
  EXPECT_MENTIONS(said, "resuming");
  said += succeeded({"prune", "-e", "spec.yaml", "--key=" + key_, "-o", "run/pruned", "--keep", "0.8"}).err;
  said += succeeded(
              {"train", "-e", "spec.yaml", "-r", "run/again", "encryption_key=" + key_, "model.pretrained=run/pruned"})
              .err;
  said += succeeded({"export", "-e", "spec.yaml", "-k" + key_}).err;
  said += succeeded({"evaluate", "-e", "spec.yaml", "-m", "run/export/model.onnx"}, {"FOVEA_KEY=" + key_}).err;
  said += succeeded({"infer", "-e", "spec.yaml", "-i", "data/val", "-k", key_}).err;
  said += succeeded({"info", "run/export/model.onnx", "-k", key_}).out;
  said += fovea({"train", "-k", key_, "-e", "spec.yaml", "--unknown"}).err;
  EXPECT_FALSE(mentions(said, key_));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_ / "run")) {
    if (!entry.is_regular_file()) continue;
    const std::string content = read_file(entry.path());
    EXPECT_FALSE(mentions(content, key_)) << entry.path();
    EXPECT_FALSE(mentions(content, "backbone.features")) << entry.path();
  }
  succeeded({"export", "-e", "spec.yaml", "-k", key_, "--no-encrypt"});
  EXPECT_TRUE(mentions(read_file(folder_ / "run/export/model.onnx"), "backbone.features"));
}

TEST_F(Keys, TheLibraryEncryptsWithTheSpecsKey) {
  ASSERT_EQ(train({"-k", key_}).status, 0);
  Spec spec = read_spec(folder_ / "spec.yaml");
  spec.key = make_key(key_);
  LoadedModel model = load_model(best_checkpoint(spec), at::kCPU, {}, spec.key);
  export_model(model, folder_ / "model.onnx", &spec);
  prune_checkpoint(model, folder_ / "pruned", {.keep = 0.8}, &spec);
  for (const char* name : {"model.onnx", "pruned"}) {
    EXPECT_THROW(load_model(folder_ / name), KeyError) << name;
    EXPECT_EQ(load_model(folder_ / name, at::kCPU, {}, spec.key).card.classes.names(), model.card.classes.names());
  }
}

TEST_F(Keys, TheProcessListDoesNotShowIt) {
  Program program(train_command({"-k", key_, "--gpus", "2", "train.epochs=1000"}), folder_.path());
  program.wait_until_it_says("epoch 1/");
  std::vector<pid_t> processes = program.workers();
  processes.push_back(program.id());
  for (const pid_t process : processes) {
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", process)), line);
    EXPECT_MENTIONS(line, "train.epochs");
    EXPECT_FALSE(mentions(line, key_));
  }
}

TEST_F(Keys, EachWayOfFailingHasItsOwnMessage) {
  ASSERT_EQ(train({"-k", key_}).status, 0);
  const std::string best = "run/checkpoints/best.safetensors";
  const std::string whole = read_file(folder_ / best);
  expect_refusal({"export", "-m", best}, "is encrypted, and no key was given");
  expect_refusal({"export", "-m", best, "-k", "other"}, "was encrypted with another key");
  expect_refusal({"export", "-m", "absent.safetensors", "-k", key_}, "absent.safetensors: ");
  for (const size_t place : {size_t{3}, size_t{20}, size_t{50}, size_t{100}, whole.size() / 2, whole.size() - 1}) {
    std::string changed = whole;
    changed[place] ^= 1;
    expect_refusal({"export", "-m", folder_.write("changed", changed), "-k", key_}, "is damaged");
  }
  expect_refusal({"export", "-m", folder_.write("cut", whole.substr(0, 1000)), "-k", key_}, "is damaged");
  expect_refusal({"train", "-e", "spec.yaml", "train.epochs=3", "-k", "other"}, "another key");
  expect_refusal({"train", "-e", "spec.yaml", "train.epochs=3"}, "no key was given");
  EXPECT_EQ(read_file(folder_ / best), whole);
  expect_refusal({"train", "-e", "spec.yaml", "-k", ""}, "the key of -k is empty");
  expect_refusal({"train", "-e", "spec.yaml", "-k", "--use_amp"}, "-k has no value");
  EXPECT_MENTIONS(train({}, {"FOVEA_KEY="}).err, "FOVEA_KEY is set, but empty");
  for (const char* name : {"model.tlt", "model.etlt"})
    expect_refusal(
        {"export", "-m", folder_.write(name, std::string("\7\0\0\0input_1\x93\x11\xf2", 14) + whole.substr(200, 500)),
         "-k", key_},
        "NVIDIA");
}

}  // namespace

}  // namespace fovea::test
