#include <fovea/core/base/error.h>
#include <fovea/core/base/text.h>
#include <fovea/data/formats/delimited.h>

namespace fovea {
namespace {

class DelimitedText {
 public:
  DelimitedText(std::string_view text, char delimiter, const std::string& origin)
      : rest_(text), delimiter_(delimiter), origin_(origin) {}

  bool has_ended() const { return rest_.empty(); }

  TextRow next_row() {
    TextRow row{.line = line_};
    do {
      row.cells.push_back(next_cell());
    } while (skip(delimiter_));
    skip('\r');
    skip('\n');
    ++line_;
    return row;
  }

 private:
  bool skip(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string next_cell() {
    while (skip(' ')) continue;
    std::string cell;
    // Two quotes inside a quoted cell are one.
    for (bool is_again = false; skip('"'); is_again = true) {
      const size_t end = rest_.find('"');
      if (end == std::string_view::npos)
        throw InputError(fmt::format("{}:{}: a quote is never closed", origin_, line_),
                         "close it, or write a quote inside a cell as two");
      const std::string_view part = take(end);
      line_ += static_cast<int>(std::ranges::count(part, '\n'));
      (cell += is_again ? "\"" : "") += part;
      skip('"');
    }
    cell += take(rest_.find_first_of(std::string{delimiter_, '\r', '\n'}));
    return std::string(trim(cell));
  }

  std::string_view rest_;
  char delimiter_;
  const std::string& origin_;
  int line_ = 1;
};

}  // namespace

std::vector<TextRow> parse_delimited(std::string_view text, char delimiter, const std::string& origin, size_t most) {
  std::vector<TextRow> rows;
  for (DelimitedText reader(text, delimiter, origin); !reader.has_ended() && rows.size() < most;) {
    TextRow row = reader.next_row();
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace fovea
