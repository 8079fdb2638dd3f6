#include <fovea/core/base/error.h>
#include <fovea/core/base/limits.h>
#include <fovea/core/base/text.h>
#include <fovea/core/base/text_file.h>
#include <fovea/data/formats/labelme_file.h>
#include <fovea/data/formats/name_table.h>

namespace fovea {
namespace {

std::vector<std::string> lines_of_names_file(const Path& path) {
  return lines_of(read_text_file(path, limits::label_file_bytes, "a list of classes"));
}

struct NameLine {
  std::string name;
  std::vector<int64_t> numbers;
};

/// Numbers stand at the ends of a line, so that those inside a name stay there.
NameLine parse_name_line(const std::string& line, size_t most_numbers) {
  static const std::regex word(R"([^ \t,;:"'()\[\]]+)");
  const std::string start = line.substr(0, 1000);
  // One by one: a deque that is made from the range compares its iterators, which are equal wherever their words are.
  std::deque<std::string> words;
  std::copy(std::sregex_token_iterator(start.begin(), start.end(), word), {}, std::back_inserter(words));
  std::vector<int64_t> leading;
  std::vector<int64_t> trailing;
  for (; words.size() > 1 && leading.size() < most_numbers && parse_integer(words.front()); words.pop_front())
    leading.push_back(parse_integer(words.front()).value());
  for (; words.size() > 1 && leading.size() + trailing.size() < most_numbers && parse_integer(words.back());
       words.pop_back())
    trailing.insert(trailing.begin(), parse_integer(words.back()).value());
  // The number comes first, also where the colour is written before it.
  if (leading.size() == 3) leading.swap(trailing);
  leading.insert(leading.end(), trailing.begin(), trailing.end());
  return {fmt::format("{}", fmt::join(words, " ")), leading};
}

}  // namespace

bool is_names_file(const Path& path) {
  static const std::regex names(
      R"(.*\.names|_darknet\.labels|_?(class(es)?|labels?|colou?rs?|palette)([-_ ]?(names?|colou?rs?|dict|map|list))?([-_]seg)?\.(txt|csv|tsv))",
      std::regex::icase);
  return std::regex_match(path.filename().string(), names);
}

std::vector<Path> names_files_near(const Path& folder, const Path& top) {
  std::vector<Path> found;
  const Path last = (top / "").lexically_normal().parent_path();
  for (Path place = (folder / "").lexically_normal().parent_path(); true; place = place.parent_path()) {
    std::set<Path> own;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(place.empty() ? "." : place, ignored)) {
      const Path& path = entry.path();
      if (path.filename().native().starts_with('.') || !is_names_file(path)) continue;
      if (!entry.is_symlink(ignored) && entry.is_regular_file(ignored)) own.insert(path);
    }
    found.insert(found.end(), own.begin(), own.end());
    if (place == last || place == place.parent_path()) return found;
  }
}

std::vector<NamedClass> read_name_table(const Path& path) {
  std::vector<std::string> lines = lines_of_names_file(path);
  // labelme numbers its __ignore__ as -1.
  std::erase_if(
      lines, [](const std::string& line) { return line.empty() || line.starts_with('#') || line == labelme_ignore; });
  std::vector<NameLine> parsed;
  size_t numbers_a_line = 4;  // any more on one line belong to its name
  for (const std::string& line : lines) {
    if (const size_t own = parse_name_line(line, 4).numbers.size(); own > 0)
      numbers_a_line = std::min(numbers_a_line, own);
  }
  for (const std::string& line : lines) parsed.push_back(parse_name_line(line, numbers_a_line));
  const auto has_numbers = [](const NameLine& line) { return !line.numbers.empty(); };
  std::set<std::string> distinct;  // in "grade 1" and "grade 2", the numbers are part of the names
  for (const NameLine& line : parsed) distinct.insert(line.name);
  const bool needs_its_numbers = distinct.size() < parsed.size() && parsed.back().numbers.size() == 1 &&
                                 !std::isdigit(static_cast<unsigned char>(lines.back()[0]));
  const bool is_numbered = parsed.size() > 1 && !needs_its_numbers &&
                           std::all_of(parsed.begin() + 1, parsed.end(), has_numbers) &&
                           (parsed.size() > 2 || has_numbers(parsed[0]));

  std::vector<NamedClass> table;
  for (size_t index = 0; index < lines.size(); ++index) {
    const auto& [name, numbers] = parsed[index];
    if (is_numbered && numbers.empty()) continue;  // the header
    NamedClass& named =
        table.emplace_back(NamedClass{.name = is_numbered ? name : lines[index], .number = std::ssize(table)});
    if (!is_numbered) continue;
    if (numbers.size() == 1 || numbers.size() == 4) named.number = numbers[0];
    const auto is_byte = [](int64_t value) { return value >= 0 && value <= 255; };
    if (numbers.size() < 3 || !std::all_of(numbers.end() - 3, numbers.end(), is_byte)) continue;
    std::copy(numbers.end() - 3, numbers.end(), named.colour.emplace().begin());
  }
  return table;
}

std::vector<std::string> read_names(const Path& path) {
  std::vector<std::string> names = lines_of_names_file(path);
  std::erase(names, "");
  if (names.empty()) throw InputError(path.string() + ": names no class", "write a name on each line");
  std::vector<std::string> unnumbered;
  for (const std::string& line : names) {
    const std::string number = std::to_string(unnumbered.size());
    const size_t start = line.find_first_not_of(" \t:,", number.size());
    if (!line.starts_with(number) || start == number.size() || start == std::string::npos) return names;
    unnumbered.push_back(line.substr(start));
  }
  return unnumbered;
}

}  // namespace fovea
