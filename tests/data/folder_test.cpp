#include <sys/stat.h>

#include <fovea/core/base/file_handles.h>
#include <fovea/data/formats/folder.h>
#include <fovea/data/walk.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

namespace fs = std::filesystem;

class Folders : public testing::Test {
 protected:
  void add(std::initializer_list<const char*> names) const {
    for (const char* name : names) folder_.write(Path("images") / name, "");
  }

  /// "class:file" for each record.
  std::string read(const std::optional<ClassTable>& classes = std::nullopt) const {
    const Records records = FolderFormat().read_or_throw({source_}, options_, classes);
    std::string text;
    for (const Record& record : records.items) {
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", records.classes.name(record.label),
                          record.image.filename().string());
    }
    return text;
  }

  TempFolder folder_;
  Source source_{.images = folder_ / "images", .key = "dataset.train"};
  DatasetOptions options_;
  LogCapture logged_;
};

TEST_F(Folders, TakeEverySpellingOfAnImageAndSkipClutter) {
  add({"cat/a.jpg", "cat/b.JPG", "cat/deep/c d.jpeg", "花/é.png", "cat/._a.jpg", "cat/Thumbs.db", "__MACOSX/cat/a.jpg",
       ".ipynb_checkpoints/a.jpg", "README.txt", "loose.jpg"});
  ASSERT_EQ(mkfifo((source_.images / "cat/pipe.jpg").c_str(), 0600), 0);
  EXPECT_EQ(read(), "cat:a.jpg cat:b.JPG cat:c d.jpeg 花:é.png");
  for (const char* said : {"5 hidden or system entries", "1 file that is no image", "1 image in no class folder"})
    EXPECT_MENTIONS(logged_.text(), said);
}

TEST_F(Folders, NeverFollowLinksButTheRootMayBeOne) {
  add({"cat/a.jpg", "dog/b.jpg"});
  folder_.write("outside/hidden.jpg", "");
  fs::create_directory_symlink(source_.images, source_.images / "cat/loop");
  fs::create_directory_symlink(folder_ / "outside", source_.images / "bird");
  fs::create_symlink("self.jpg", source_.images / "dog/self.jpg");
  fs::create_directory_symlink(source_.images, folder_ / "alias");
  source_.images = folder_ / "alias";
  for (const bool follow_file_links : {false, true}) {
    options_.follow_file_links = follow_file_links;
    EXPECT_EQ(read(), "cat:a.jpg dog:b.jpg");
  }
  EXPECT_MENTIONS(logged_.text(), "did not follow 3 links to folders or to nothing (bird, cat/loop, dog/self.jpg)");
}

TEST_F(Folders, OfLinksToFilesNameTheSettingThatAdmitsThem) {
  for (const char* name : {"cat/a.jpg", "dog/b.jpg"}) {
    make_folder((source_.images / name).parent_path());
    fs::create_symlink(folder_.write("store/object", ""), source_.images / name);
  }
  EXPECT_FAILS(InputError, read(), "dataset.follow_file_links");
  options_.follow_file_links = true;
  EXPECT_EQ(read(), "cat:a.jpg dog:b.jpg");
}

TEST_F(Folders, MayBeVeryDeep) {
  std::string name;
  for (int depth = 0; depth < 500; ++depth) name += "d/";
  add({(name + "a.jpg").c_str()});
  EXPECT_EQ(walk(source_.images, "", false).images, std::vector{name + "a.jpg"});
}

TEST_F(Folders, ThatAreMissingEmptyOrAtTheWrongLevelAreErrors) {
  EXPECT_FAILS(InputError, read(), "dataset.train.images is " + source_.images.string() + ", which cannot be opened");
  make_folder(source_.images);
  EXPECT_FAILS(InputError, read(), "which has no images");
  add({"a.jpg"});
  EXPECT_FAILS(InputError, read(), "in no class folder");
  add({"train/cat/a.jpg"});
  EXPECT_FAILS(InputError, read(), "two classes or more");
  add({"val/cat/a.jpg"});
  EXPECT_FAILS(InputError, read(), "those look like splits");
  EXPECT_FAILS(InputError, walk({}, "the key", false), "the key is not set");
}

TEST_F(Folders, MatchClassesByNameAfterTheMap) {
  add({"Car/a.jpg", "van/b.jpg", "tram/c.jpg"});
  options_.class_map = {{"VAN", "car"}, {"trma", "car"}};
  EXPECT_EQ(read(ClassTable({"bus", "car"})), "car:a.jpg car:b.jpg");
  EXPECT_MENTIONS(logged_.text(), "no class: tram (1 image)");
  EXPECT_MENTIONS(logged_.text(), "maps 'trma', which the training split does not have; did you mean 'tram'?");
  EXPECT_FAILS(InputError, read(three_classes()), "none of its folders is a class");
}

TEST_F(Folders, FollowAListInAnySpelling) {
  add({"cat/1.jpg", "cat/a b.jpg", "cat/only.jpg", "dog/1.jpg", "dog/2.png", "dog/3.jpg", "dog/unlisted.jpg"});
  source_.list =
      folder_.write("list.txt",
                    "\xEF\xBB\xBF"
                    "cat/1\r\n\r\n# note\r\na b.jpg\r\nC:\\data\\dog\\2.png 1\r\n./images/dog/3.jpg,dog\r\n");
  EXPECT_EQ(read(), "cat:1.jpg cat:a b.jpg dog:2.png dog:3.jpg");
  folder_.write("list.txt", "2\n1.jpg\n");
  EXPECT_FAILS(InputError, read(), "list.txt:2: '1.jpg' fits several images");
  folder_.write("list.txt", "2\ndog/only.jpg\ndog/3 (copy).jpg\ndog/3.jpg masks/3.png");
  for (const char* words :
       {"list entries without an image (2)", "list.txt:2: ", "no image for 'dog/only.jpg'", "list.txt:3: "})
    EXPECT_FAILS(InputError, read(), words);
}

TEST_F(Folders, TakeAListFromPowerShellWhoseLetterCaseIsOff) {
  add({"cat/IMG_1.JPG", "cat/a.jpg", "cat/A.jpg", "dog/é.jpg"});
  const std::u16string list = u"\uFEFFCat\\img_1.jpg\r\nA\r\né\r\n";
  source_.list = folder_.write("list.txt", {reinterpret_cast<const char*>(list.data()), 2 * list.size()});
  EXPECT_EQ(read(), "cat:A.jpg cat:IMG_1.JPG dog:é.jpg");
}

TEST_F(Folders, FromAnIphoneOrICloudSayWhatIsLeftOut) {
  add({"cat/a.jpg", "cat/b.HEIC", "dog/a.jpg", "dog/.b.jpg.icloud"});
  EXPECT_EQ(read(), "cat:a.jpg dog:a.jpg");
  EXPECT_MENTIONS(logged_.text(), "left out 1 image of a kind that Fovea does not decode (cat/b.HEIC)");
  EXPECT_MENTIONS(logged_.text(), "1 iCloud placeholder");
}

TEST(HoldOut, ANewImageMovesAtMostOneOther) {
  const auto held_from = [](int first) {
    std::vector<Record> records;
    for (int index = first; index < 100; ++index) records.push_back({std::to_string(index), 0});
    return hold_out(records, 0.2, 1);
  };
  const std::vector<Record> before = held_from(1);
  EXPECT_LE(std::ranges::count_if(
                held_from(0),
                [&](const Record& record) { return std::ranges::count(before, record.image, &Record::image) == 0; }),
            1);
}

TEST(HoldOut, IsStratifiedSeededAndLosesNothing) {
  const auto held_with = [](int64_t seed) {
    std::vector<Record> records;
    for (int index = 0; index < 61; ++index)
      records.push_back({std::to_string(index), index < 50 ? 0 : index < 60 ? 1 : 2});
    const std::vector<Record> held = hold_out(records, 0.2, seed);
    EXPECT_EQ(records.size() + held.size(), 61U);
    for (const auto& [label, count] : {std::pair{0, 10}, {1, 2}, {2, 0}})
      EXPECT_EQ(std::ranges::count(held, label, &Record::label), count);
    std::string names;
    for (const Record& record : held) {
      EXPECT_EQ(std::ranges::count(records, record.image, &Record::image), 0);
      names += record.image.string() + " ";
    }
    return names;
  };
  EXPECT_EQ(held_with(1), held_with(1));
  EXPECT_NE(held_with(1), held_with(2));
}

}  // namespace
}  // namespace fovea::test
