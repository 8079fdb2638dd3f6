#include <fovea/core/base/file_handles.h>
#include <fovea/core/train/checkpoint_store.h>
#include <fovea/core/weights/safetensors.h>
#include <fovea/core/weights/torch_file.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

using namespace std::string_literals;

Path save_weights(const Path& path, const WeightFile& content) {
  AtomicFile file(path);
  write_safetensors(content, file);
  file.commit();
  return path;
}

Checkpoint numbered_checkpoint(int number) {
  return {{Tree::map(), three_classes(), Tree::map({{"step", number}})}, {{"weight", at::ones({64})}}};
}

int64_t newest_number(CheckpointStore& store) {
  return store.find_newest().value().checkpoint.card.progress.at("step").integer();
}

/// A file in torch.save's first format whose main pickle is `body`.
std::string legacy_file(const std::string& body) {
  return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N."s + body + ".].";
}

TEST(Safetensors, RoundTripsEveryTypeAndLayout) {
  const TempFolder folder;
  const WeightFile content{{{"nhwc", at::randn({2, 3, 4, 5}).contiguous(at::MemoryFormat::ChannelsLast)},
                            {"half", at::randn({3}).to(at::kBFloat16)},
                            {"scalar", at::full({}, 7, at::kLong)},
                            {"empty", at::zeros({0, 2})},
                            {"flags", at::ones({3}, at::kBool)}},
                           {{"note", "a \"quoted\" 花"}}};
  const WeightFile read = read_weight_file(save_weights(folder / "weights", content));
  EXPECT_EQ(distance(read.tensors, content.tensors), 0);
  EXPECT_EQ(read.tensors.at("half").scalar_type(), at::kBFloat16);
  EXPECT_TRUE(read.metadata == content.metadata);
}

TEST(Safetensors, EveryTruncationIsAnInputError) {
  const TempFolder folder;
  const std::string whole = read_file(save_weights(folder / "whole", {{{"a", at::ones({4})}}}));
  for (size_t size = 0; size < whole.size(); size += 3) {
    EXPECT_FAILS(InputError, read_weight_file(folder.write("cut", whole.substr(0, size))), "cut: ");
  }
}

TEST(WeightFiles, ImpostorsAreNamedForWhatTheyAre) {
  const TempFolder folder;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "a Git LFS pointer"},
      {"\n<!DOCTYPE html><html>", "an HTML page"},
      {"", "an empty file"},
      {"PK\x03\x04 and no more", "is a zip archive, but"},
      {"some notes", "neither safetensors nor"}};
  for (const auto& entry : cases)
    EXPECT_FAILS(InputError, read_weight_file(folder.write("w.pth", entry.first)), entry.second);
}

TEST(TorchFiles, ACallInThePickleIsNamedAndNotMade) {
  const TempFolder folder;
  const std::string command = "touch " + (folder / "ran").string();
  const std::string body = "cos\nsystem\nU"s + static_cast<char>(command.size()) + command + "\x85R";
  EXPECT_FAILS(InputError, read_weight_file(folder.write("w.pth", legacy_file(body))), "asks to run os.system");
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST(WeightFiles, ThatAskForFarMoreMemoryThanTheyHaveBytesAreRefused) {
  const TempFolder folder;
  // A tensor of [2^30, 2^30] with strides of 0.
  const std::string tensor =
      "}U\x01wctorch._utils\n_rebuild_tensor_v2\n((U\x01sctorch\nFloatStorage\nU\x01kU\x01"
      "cK\x01tQK\x00J\0\0\0\x40J\0\0\0\x40\x86K\0K\0\x86tRs.]U\x01ka.\x01\0\0\0\0\0\0\0....."s;
  EXPECT_FAILS(InputError, read_weight_file(folder.write("w.pth", legacy_file(tensor))),
               "expands to over 16 times its size");

  std::string header = "{";
  for (const char name : std::string("abc"))
    header += fmt::format(R"("{}": {{"dtype": "U8", "shape": [999], "data_offsets": [0, 999]}},)", name);
  header.back() = '}';
  const std::string bytes = static_cast<char>(header.size()) + std::string(7, '\0') + header + std::string(999, 'x');
  EXPECT_FAILS(InputError, read_weight_file(folder.write("w", bytes)), "its tensors overlap");
}

TEST(CheckpointStore, FallsBackFromAFlippedBit) {
  const TempFolder folder;
  CheckpointStore store(folder.path());
  for (const int value : {1, 2}) store.save_last({.weights = {{"w", at::full({4}, value)}}}, 3);
  std::string bytes = read_file(store.last_path());
  bytes.back() ^= 1;
  write_file(store.last_path(), bytes);
  const LogCapture logged;
  EXPECT_EQ(store.find_newest().value().checkpoint.weights.at("w")[0].item<int>(), 1);
  EXPECT_MENTIONS(logged.text(), "last.safetensors: is damaged: its content does not match its checksum");
}

TEST(TorchFiles, MalformedPicklesAreInputErrors) {
  const TempFolder folder;
  for (const std::string& body :
       {"R"s, "h\x05"s, "t"s, "X\xff\xff\xff\x7f"s, "}q\x00U\x01kh\x00s"s, "\xfe"s, "cno line end"s}) {
    EXPECT_FAILS(InputError, read_weight_file(folder.write("w.pth", legacy_file(body))), "w.pth: ");
  }
}

TEST(CheckpointStore, KeepsTheLastFew) {
  const TempFolder folder;
  CheckpointStore store(folder.path());
  EXPECT_FALSE(store.find_newest().has_value());
  for (int number = 1; number <= 5; ++number) store.save_last(numbered_checkpoint(number), 3);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 3);
  EXPECT_EQ(newest_number(store), 5);
  std::filesystem::remove(store.last_path());  // as after a kill between its two renames
  EXPECT_EQ(newest_number(store), 4);
}

TEST(CheckpointStore, FallsBackFromACutFileAndSetsItAside) {
  const TempFolder folder;
  CheckpointStore store(folder.path());
  for (int number = 1; number <= 2; ++number) store.save_last(numbered_checkpoint(number), 2);
  std::filesystem::resize_file(store.last_path(), std::filesystem::file_size(store.last_path()) / 2);
  const LogCapture logged;
  EXPECT_EQ(newest_number(store), 1);
  EXPECT_MENTIONS(logged.text(), "last.safetensors: is cut short");
  store.save_last(numbered_checkpoint(3), 2);
  EXPECT_TRUE(std::filesystem::exists(folder / "last.safetensors.damaged"));
  std::filesystem::remove(store.last_path());
  EXPECT_EQ(newest_number(store), 1);
}

TEST(CheckpointStore, NeverStartsOverInSilence) {
  const TempFolder folder;
  folder.write("last.safetensors", "damaged");
  EXPECT_FAILS(InputError, CheckpointStore(folder.path()).find_newest(), "none of its checkpoints can be read");
}

TEST(CheckpointStore, RefusesANewerFormatInsteadOfFallingBack) {
  const TempFolder folder;
  CheckpointStore store(folder.path());
  for (int number = 1; number <= 2; ++number) store.save_last(numbered_checkpoint(number), 2);
  WeightFile content = read_weight_file(store.last_path());
  content.metadata["fovea.format"] = "99";
  save_weights(store.last_path(), content);
  EXPECT_FAILS(NewerFormatError, store.find_newest(), "has format 99");
}

}  // namespace
}  // namespace fovea::test
