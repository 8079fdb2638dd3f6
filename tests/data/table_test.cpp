#include <fovea/data/formats/table.h>
#include <fovea/tests/data/pictures.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

class TableFiles : public testing::Test {
 protected:
  TableFiles() {
    for (const char* name : {"images/0.jpg", "images/1.jpg", "images/my, photo.jpg"})
      folder_.write(name, encoded(picture({8, 8})));
  }

  std::string read(const std::string& text, const std::string& key = "dataset.train",
                   const std::optional<ClassTable>& classes = {}) {
    const Records records = format_.read_or_throw(
        {{.images = folder_ / "images", .labels = folder_.write("labels.csv", text), .key = key}}, {}, classes);
    std::string found;
    for (const Record& record : records.items) {
      found += record.image.stem().string() + ":";
      for (const int64_t label : record.label_set->labels) found += "<" + records.classes.name(label) + ">";
      found += " ";
    }
    return found;
  }

  TempFolder folder_;
  TableFormat format_;
};

TEST_F(TableFiles, EveryWayOfSavingGivesTheSameLabels) {
  for (const char* text : {"image,label\n0.jpg,red fox\n1.jpg,cat\n\"my, photo.jpg\",cat\n",
                           "\xEF\xBB\xBFLabel;File\r\nred fox;0.jpg\r\n;\r\ncat;1.jpg\r\ncat;my, photo.jpg",
                           "sep=;\n\"0.jpg\"; \"red fox\"\r1.jpg ; cat\rmy, photo.jpg;cat\r",
                           "id\tnote\tclass\n0\t\"two\nlines\"\tred fox\n1\t\tcat\nmy, photo\tx\tcat\n",
                           ",path,label\n0,C:\\set\\1.jpg,cat\n1,images/0.JPG,red fox\n2,\"my, photo.jpg\",cat\n",
                           "Pets of 2024,\n,\nimage,label\n0.jpg,red fox\n1.jpg,cat\n\"my, photo.jpg\",cat\n",
                           "0.jpg red\u00a0fox\n1.jpg cat\nmy, photo.jpg cat\n"})
    EXPECT_EQ(read(text), "0:<red fox> 1:<cat> my, photo:<cat> ") << text;
}

TEST_F(TableFiles, SeveralLabelsComeAsCellsRowsOrColumns) {
  for (const char* text :
       {"image,labels\n0.jpg,cat;dog\n1.jpg,\n", "image,labels\n0.jpg,dog | cat\n1.jpg,\n",
        "image,labels\n0.jpg,\"['cat', 'dog']\"\n1.jpg,[]\n", "image,label\n0.jpg,cat\n1.jpg,\n0.jpg,dog\n",
        "filename, cat, dog\n0.jpg, 1, 1.0\n1.jpg, 0, FALSE\n", "0.jpg,cat,dog\n1.jpg\n"})
    EXPECT_EQ(read(text), "0:<cat><dog> 1: ") << text;
  EXPECT_EQ(read("image,tags\n0,cat dog\n1,dog\n\"my, photo\",cat\n"), "0:<cat><dog> 1:<dog> my, photo:<cat> ");
  EXPECT_EQ(read("image,tags\n0,cat dog\n", "dataset.val", ClassTable({"cat", "dog"})), "0:<cat><dog> ");
  EXPECT_EQ(read("image,tags\n0,black cat\n1,cat\n"), "0:<black cat> 1:<cat> ");
  EXPECT_EQ(read("image,label,checked\n0.jpg,0,1\n1.jpg,1,1\n"), "0:<0> 1:<1> ");
  EXPECT_EQ(read("image,cracked,notes\n0.jpg,0,\n1.jpg,1,\n"), "0:<0> 1:<1> ");
  EXPECT_EQ(read("image,cat,dog\n0.jpg,x,\n1.jpg,,\n"), "0:<cat> 1: ");
  EXPECT_FAILS(InputError, read("0.jpg 0 1 0\n1.jpg 1 0 0\n"), "has a 0 or 1 for each class");
}

TEST_F(TableFiles, AColumnOfSplitsChoosesTheRows) {
  const std::string text = "image,label,split\n0.jpg,cat,train\n1.jpg,dog,Validation\n";
  EXPECT_EQ(read(text), "0:<cat> ");
  EXPECT_EQ(read(text, "dataset.val"), "1:<dog> ");
  EXPECT_FAILS(InputError, read(text, "dataset.test"), "no row for dataset.test");
}

TEST_F(TableFiles, WhatIsUnclearIsNamed) {
  EXPECT_FAILS(InputError, read("image,colour,breed\n0.jpg,red,fox\n"), "any of the columns colour, breed");
  EXPECT_FAILS(InputError, read("image,label\n0.jpg,cat\n7.jpg,cat\n"), "labels.csv:3");
  EXPECT_FAILS(InputError, read("image,label\n0.jpg,cat\n1.jpg,cat,dog\n"), "labels.csv:3: has 3 cells");
  EXPECT_FAILS(InputError, read("image,label\n0.jpg,\"cat\n1.jpg,cat\n"), "labels.csv:2: a quote is never closed");
  EXPECT_FAILS(InputError, read("filename,class,xmin\n0.jpg,cat,3\n"), "only the classes of whole images");
  EXPECT_FAILS(InputError, read("image,cat,dog\n0.jpg,1,0\n1.jpg,N/A,1\n\"my, photo\",0,0\n"),
               "labels.csv:3: 'cat' is 'N/A'");
  const LogCapture log;
  read("image,cat,dog\n0.jpg,0,1\n1.jpg,,1\n");
  EXPECT_MENTIONS(log.text(), "labels.csv:3: 'cat' is empty");
  EXPECT_FALSE(mentions(log.text(), "has values"));
  read("image,cat,dog\n0.jpg,0,\n1.jpg,1,\n");
  EXPECT_MENTIONS(log.text(), "only 'cat' has values");
  const std::string western = "image,label\n0.jpg,caf\xE9\n";
  EXPECT_FAILS(InputError, read(western), "labels.csv:2: is not UTF-8");
  format_.table.encoding = "windows-1252";
  EXPECT_EQ(read(western), "0:<caf\u00e9> ");
  format_.table.label_columns = {"cat", "dog"};
  EXPECT_EQ(read("image,cat,dog\n0.jpg,0,\n1.jpg,1,\n"), "0: 1:<cat> ");
  format_.table.label_columns = {"Breed"};
  EXPECT_EQ(read("image,colour,breed\n0.jpg,red,fox\n"), "0:<fox> ");
}

}  // namespace

}  // namespace fovea::test
