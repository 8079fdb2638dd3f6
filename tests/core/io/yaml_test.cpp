#include <fovea/core/base/json.h>
#include <fovea/core/io/yaml.h>
#include <fovea/tests/support/support.h>

namespace fovea::test {
namespace {

Tree yaml(const std::string& text) { return parse_yaml(text, {"spec.yaml", 1}); }

TEST(Yaml, ReadsAByteOrderMarkCrlfAnchorsAndMergeKeys) {
  const Tree tree = yaml(
      "\xEF\xBB\xBF"
      "base: &base\r\n  a: 1\r\n  b: 2\r\nown:\r\n  b: 3e-4\r\n  <<: *base\r\n");
  EXPECT_EQ(to_json(tree.at("own")), R"({"b": 0.0003, "a": 1})");
  EXPECT_EQ(tree.at("own").at("b").place.prefix(), "spec.yaml:5: ");
}

TEST(Yaml, ReadsLoneCarriageReturnsAndNamesWhatPastingBrings) {
  EXPECT_EQ(to_json(yaml("a: 1\rb:\r  c: 2\r")), R"({"a": 1, "b": {"c": 2}})");
  EXPECT_FAILS(InputError, yaml("a: 1\nb:\xC2\xA0x\nc: 2\n"), "no-break spaces");
  EXPECT_FAILS(InputError, yaml("```yaml\na: 1\n```\n"), "remove the lines of ```");
}

TEST(Yaml, ErrorsHaveTheirLine) {
  EXPECT_FAILS(InputError, parse_yaml("{a: 1}\n,", {"s.yaml", 1}), "s.yaml:2: not valid YAML");
  EXPECT_FAILS(InputError, yaml("a: 1\nb: 2\na: 3\n"),
               "spec.yaml:3: the key 'a' is repeated\n  hint: it is also on line 1");
  EXPECT_FAILS(InputError, yaml("a: 1\nb: [2\n"), "not valid YAML");
  EXPECT_FAILS(InputError, yaml("a: 1\n---\nb: 2\n"), "spec.yaml:3: a second YAML document");
}

TEST(Yaml, RefusesAliasesThatExpandWithoutBound) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 25; ++level) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  EXPECT_FAILS(InputError, yaml(text), "once its aliases are expanded");
  EXPECT_FAILS(InputError, yaml("a: &a [*a]"), "once its aliases are expanded");
}

TEST(Yaml, TextThatLooksLikeSomethingElseStaysText) {
  const Tree names = Tree::list({"null", "no", "007", "1e3", "a: b", "#x", "", " pad ", "花", "a, b"});
  EXPECT_EQ(to_json(yaml(to_yaml(Tree::map({{"names", names}}))).at("names")), to_json(names));
}

}  // namespace
}  // namespace fovea::test
