#include <algorithm>
#include <cctype>
#include <sstream>
#include <unordered_set>

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/core/io/yaml.h>

namespace fovea {
namespace {

class YamlConverter {
 public:
  explicit YamlConverter(Place origin) : origin_(std::move(origin)) {}

  Place place_of(const YAML::Mark& mark) const {
    Place place = origin_;
    if (origin_.line > 0) place.line += std::max(mark.line, 0);
    return place;
  }

  Tree convert(const YAML::Node& node, int depth) {
    const Place place = place_of(node.Mark());
    if (node.IsScalar()) bytes_ += node.Scalar().size();
    if (depth > limits::spec_depth || ++values_ > limits::spec_values || bytes_ > limits::spec_bytes) {
      throw InputError(
          fmt::format("{}the document has over {} levels, {} values or {} bytes once its aliases are expanded",
                      place.prefix(), limits::spec_depth, limits::spec_values, limits::spec_bytes));
    }
    Tree tree;
    if (node.IsScalar()) {
      tree = node.Tag() == "?" ? Tree::plain(node.Scalar()) : Tree(node.Scalar());
    } else if (node.IsSequence()) {
      tree = Tree::list();
      for (const YAML::Node& item : node) tree.items().push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      tree = convert_map(node, depth);
    }
    tree.place = place;
    return tree;
  }

 private:
  Tree convert_map(const YAML::Node& node, int depth) {
    Tree tree = Tree::map();
    std::vector<Tree> merged;
    std::unordered_set<std::string> keys;
    for (const auto& entry : node) {
      const Place place = place_of(entry.first.Mark());
      if (!entry.first.IsScalar()) throw InputError(place.prefix() + "a key must be plain text");
      const std::string& key = entry.first.Scalar();
      bytes_ += key.size();
      Tree value = convert(entry.second, depth + 1);
      value.place = place;
      if (key == "<<") {
        for (const Tree& source : value.is_list() ? value.items() : std::vector{value}) merged.push_back(source);
      } else if (!keys.insert(key).second) {
        throw InputError(fmt::format("{}the key '{}' is repeated", place.prefix(), key),
                         fmt::format("it is also on line {}; keep one", tree.at(key).place.line));
      } else {
        tree.add(key, std::move(value));
      }
    }
    for (const Tree& source : merged) {
      if (!source.is_map()) throw InputError(source.place.prefix() + "'<<' must merge a map or a list of maps");
      for (size_t index = 0; index < source.keys().size(); ++index) {
        if (keys.insert(source.keys()[index]).second) tree.add(source.keys()[index], source.items()[index]);
      }
    }
    return tree;
  }

  Place origin_;
  int values_ = 0;
  size_t bytes_ = 0;
};

/// At a stray comma yaml-cpp finds empty documents for ever, so this goes through the text before it is loaded.
class StallDetector : public YAML::EventHandler {
 public:
  static void check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (StallDetector detector; parser.HandleNextDocument(detector);) {
    }
  }

 private:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(position_, mark.pos) == mark.pos)
      throw YAML::ParserException(mark, "this character cannot start a value");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  int position_ = -1;
};

/// Whether text stays the same text without quotes, for any YAML reader.
bool is_plainly_text(const std::string& text) {
  constexpr std::array words{"true", "false", "yes", "no", "on", "off", "null", "y", "n"};
  return !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '/') &&
         std::ranges::count(words, lowercase(text)) == 0;
}

/// yaml-cpp does not take a lone carriage return for a line's end, as YAML says that it is.
std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string likely_fix(const std::string& text) {
  if (text.find("\xC2\xA0") != std::string::npos)
    return "the text has no-break spaces, as web pages do; replace them with plain ones";
  if (text.find("```") != std::string::npos) return "remove the lines of ``` around it";
  return "indent with spaces, put a space after each colon, and quote text that has ': ', '#' or '{' in it";
}

void emit(const Tree& tree, YAML::Emitter& out) {
  if (tree.is_null()) {
    out << YAML::Null;
  } else if (tree.is_scalar()) {
    if (tree.kind() == Tree::Kind::string && !is_plainly_text(tree.text())) out << YAML::DoubleQuoted;
    out << tree.text();
  } else if (tree.is_list()) {
    if (std::ranges::none_of(tree.items(), &Tree::is_map)) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const Tree& item : tree.items()) emit(item, out);
    out << YAML::EndSeq;
  } else {
    if (tree.keys().empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const std::string& key : tree.keys()) {
      emit(key, out << YAML::Key);
      emit(tree.at(key), out << YAML::Value);
    }
    out << YAML::EndMap;
  }
}

std::string emitted(const Tree& tree, YAML::EMITTER_MANIP style) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  out.SetMapFormat(style);
  out.SetSeqFormat(style);
  emit(tree, out);
  return out.c_str();
}

}  // namespace

Tree parse_yaml(const std::string& text, const Place& origin) {
  YamlConverter converter(origin);
  try {
    StallDetector::check(with_line_feeds(text));
    std::vector<YAML::Node> documents;
    for (const YAML::Node& document : YAML::LoadAll(with_line_feeds(text))) {
      if (!document.IsNull()) documents.push_back(document);
    }
    if (documents.size() > 1) {
      throw InputError(converter.place_of(documents[1].Mark()).prefix() + "a second YAML document starts here",
                       "remove the '---' before it");
    }
    return converter.convert(documents.empty() ? YAML::Node() : documents[0], 0);
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}not valid YAML: {}", converter.place_of(error.mark).prefix(), error.msg),
                     likely_fix(text));
  }
}

Tree read_yaml(const Path& path) {
  return parse_yaml(read_text_file(path, limits::spec_bytes, "a spec"),
                    {.source = path.string(), .line = 1, .base = std::filesystem::absolute(path).parent_path()});
}

std::string to_yaml(const Tree& tree) { return emitted(tree, YAML::Block) + "\n"; }

std::string to_yaml_line(const Tree& tree) { return emitted(tree, YAML::Flow); }

}  // namespace fovea
