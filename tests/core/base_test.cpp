#include <cmath>
#include <set>

#include <sys/stat.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/base/json.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/utf8.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

TEST(Json, RoundTripsAwkwardText) {
  const std::string awkward = "q\"b\\n\n\t\x01 花 🌼";
  const Tree tree = Tree::map({{awkward, Tree::list({1, 0.1, true, Tree(), "7"})}});
  for (const std::string& text : {to_json(tree), to_pretty_json(tree)}) {
    EXPECT_EQ(to_json(parse_json(text, "text").at(awkward)), R"([1, 0.1, true, null, "7"])");
  }
}

TEST(Json, DecodesEscapedCodePoints) {
  EXPECT_EQ(parse_json(R"("A\u00e9\u82b1\ud83c\udf3c")", "text").text(), "Aé花🌼");
}

TEST(Json, StaysValidForBadBytesAndNonFiniteNumbers) {
  EXPECT_EQ(to_json(Tree::list({"a\xFFz", std::nan("")})), "[\"a\xEF\xBF\xBDz\", null]");
}

TEST(Json, NamesDamage) {
  for (const std::string& text :
       {std::string(R"({"a": )"), std::string("[1] x"), std::string(R"("\ud83c\u0041")"), std::string(1000, '[')}) {
    EXPECT_FAILS(InputError, parse_json(text, "file"), "file: its JSON is damaged");
  }
  EXPECT_FAILS(InputError, parse_json("[1,\n]", "file"), "line 2, column 1");
}

TEST(Text, ParsesWholeNumbersOnly) {
  EXPECT_EQ(parse_number("3e-4").value(), 3e-4);
  EXPECT_EQ(parse_integer("1e3").value(), 1000);
  for (const char* text : {"", "1,5", "12px", "nan", "inf"}) EXPECT_FALSE(parse_number(text).has_value()) << text;
  EXPECT_FALSE(parse_integer("2.5").has_value());
}

TEST(Text, SplitsEveryKindOfLineEnd) {
  EXPECT_EQ(lines_of("\xEF\xBB\xBF"
                     "a\r\n\r\n b \rc\n"),
            (std::vector<std::string>{"a", "", "b", "c"}));
}

TEST(Text, KeepsControlCharactersOffTheTerminal) { EXPECT_EQ(printable("a\x1b[2Jé\n"), "a\\x1b[2Jé\n"); }

TEST(Files, AnUncommittedFileLeavesTheOldOneAndNothingElse) {
  const TempFolder folder;
  const Path path = folder.write("file", "old");
  AtomicFile(path).write("new");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, APipeIsRefusedRatherThanWaitedFor) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_FAILS(InputError, read_file(folder / "pipe"), "is a pipe");
  EXPECT_FAILS(InputError, write_file(folder / "pipe", "text"), "a folder or a device");
}

TEST(Files, ALockKeepsASecondRunOutUntilItIsReleased) {
  const TempFolder folder;
  {
    const FolderLock first(folder.path());
    EXPECT_FAILS(InputError, const FolderLock second(folder.path()), "another run");
  }
  const FolderLock third(folder.path());
}

TEST(Files, ResolvingKeepsTheMeaningOfParentsBehindLinks) {
  const TempFolder folder;
  folder.write("real/data/file", "found");
  make_folder(folder / "real/specs");
  std::filesystem::create_directory_symlink(folder / "real/specs", folder / "link");
  EXPECT_EQ(read_file(resolve_path("../data/file", folder / "link")), "found");
  EXPECT_EQ(resolve_path("../data/", folder / "real/specs"), folder / "real/data");
  const ScopedVariable home("HOME", "/home/me");
  EXPECT_EQ(resolve_path("~/data", "/base"), Path("/home/me/data"));
}

TEST(Host, CpusFollowSlurmsAllocation) {
  const ScopedVariable allocation("SLURM_CPUS_PER_TASK", "1");
  EXPECT_EQ(available_cpus(), 1);
}

TEST(Random, DependsOnItsStreamAndOnEveryKeyInOrder) {
  const std::set<uint64_t> firsts{Random(Stream::sample, {1, 2}).bits(), Random(Stream::sample, {2, 1}).bits(),
                                  Random(Stream::batch, {1, 2}).bits(), Random(Stream::sample, {1, 2, 0}).bits(),
                                  Random(Stream::sample, {1, 2}).bits()};
  EXPECT_EQ(firsts.size(), 4U);
}

TEST(Random, BetaHasItsMeanAndVariance) {
  for (const double alpha : {0.01, 0.2, 1.0, 4.0}) {
    Random random(Stream::batch, {});
    std::vector<double> draws(40'000);
    for (double& draw : draws) draw = random.beta(alpha);
    const at::Tensor values = at::tensor(draws, at::kDouble);
    EXPECT_NEAR(values.mean().item<double>(), 0.5, 0.01);
    EXPECT_NEAR(values.var().item<double>(), 1 / (4 * (2 * alpha + 1)), 0.002);
  }
}

}  // namespace
}  // namespace fovea::test
