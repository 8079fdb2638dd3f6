#include <cmath>

#include <fovea/tools/report/html_report.h>
#include <fovea/tools/report/markup.h>

namespace fovea {
namespace {

/// Beyond this many, curves and the matrix would be a wall.
constexpr size_t most_drawn_classes = 120;

std::string figure_text(double value) { return std::isnan(value) ? "–" : fmt::format("{:.3f}", value); }

std::string class_table(const Tree& per_class) {
  if (per_class.keys().empty()) return {};
  std::string table = "<tr><th>class";
  for (const std::string& column : per_class.items()[0].keys()) table += "<th>" + markup::escaped(column);
  for (size_t index = 0; index < per_class.keys().size(); ++index) {
    table += "\n<tr><td>" + markup::escaped(per_class.keys()[index]);
    const Tree& row = per_class.items()[index];
    for (size_t column = 0; column < row.keys().size(); ++column) {
      const Tree& cell = row.items()[column];
      const bool is_count = std::ranges::count(std::array{"images", "pixels", "objects"}, row.keys()[column]) > 0;
      table += "<td>" + (cell.is_null()                           ? "–"
                         : is_count || !parse_number(cell.text()) ? markup::escaped(cell.text())
                                                                  : figure_text(cell.number()));
    }
  }
  return fmt::format("<h3>Classes</h3><div class=\"wide\"><table id=\"classes\">{}</table></div>\n", table);
}

std::string precision_curves(const Metrics& metrics) {
  std::multimap<double, markup::Chart> by_area;
  for (const auto& [name, precisions] : metrics.precision_curves) {
    markup::Series line;
    for (const double precision : precisions)
      line.points.push_back(
          {static_cast<double>(line.points.size()) / static_cast<double>(precisions.size() - 1), precision});
    by_area.emplace(std::reduce(precisions.begin(), precisions.end()), markup::Chart{name, "recall", {line}, true});
  }
  std::string figures;
  for (size_t count = 0; const auto& entry : by_area) {
    if (count++ < most_drawn_classes) figures += markup::figure(entry.second);
  }
  if (figures.empty()) return {};
  return fmt::format(
      "<h3>Precision against recall</h3><p>Recall runs to the right. The weakest classes come first{}.</p><div "
      "class=\"row\" id=\"precision\">{}</div>\n",
      by_area.size() > most_drawn_classes ? fmt::format(", and {} are shown", most_drawn_classes) : "", figures);
}

std::string confusions(const Metrics& metrics) {
  const Tree* matrix = metrics.details.find("confusion_matrix");
  if (matrix == nullptr) return {};
  std::vector<std::string> names = metrics.per_class.keys();
  names.resize(matrix->items().size(), "(nothing)");
  std::vector<std::vector<int64_t>> counts;
  std::multimap<int64_t, std::string, std::greater<>> largest;
  for (const Tree& row : matrix->items()) {
    const std::string& truth = names[counts.size()];
    std::vector<int64_t>& own = counts.emplace_back();
    for (const Tree& cell : row.items()) {
      const std::string& found = names.at(own.size());
      if (own.emplace_back(cell.integer()) > 0 && &found != &truth)
        largest.emplace(own.back(), fmt::format("{} as {} ({})", truth, found, own.back()));
      if (largest.size() > 8) largest.erase(std::prev(largest.end()));
    }
  }
  std::vector<std::string> worst;
  for (const auto& entry : largest) worst.push_back(markup::escaped(entry.second));
  const bool is_drawn = names.size() <= most_drawn_classes;
  return fmt::format(
      "<h3>Confusion</h3><p>{}{}</p>{}\n",
      is_drawn ? "Rows are the truth and columns the prediction. Shades and percentages are shares of the row. " : "",
      worst.empty() ? "Nothing is confused." : fmt::format("The most frequent: {}.", fmt::join(worst, ", ")),
      is_drawn ? markup::heat_map(names, counts) : "");
}

std::string mistake_pairs(const std::vector<MistakePicture>& mistakes, bool are_detailed) {
  std::string pairs;
  for (const auto& [name, predicted, truth] : mistakes)
    pairs += fmt::format(R"(<figure class="pair{}"><figcaption>{}</figcaption><div>{}{}</div></figure>)",
                         are_detailed ? " boxes" : "", markup::escaped(name), markup::image(predicted, "prediction"),
                         markup::image(truth, "truth"));
  if (pairs.empty()) return {};
  return fmt::format(
      "<h3>The worst predictions</h3><p>Each prediction is on the left of its truth.</p><div class=\"row\" "
      "id=\"worst\">{}</div>\n",
      pairs);
}

}  // namespace

std::string scores_section(const std::string& title, const Metrics& metrics,
                           const std::vector<MistakePicture>& mistakes) {
  std::string tiles;
  for (const auto& [name, value] : metrics.values)
    tiles += fmt::format(R"(<div class="tile">{}<b>{}</b></div>)", markup::escaped(name), figure_text(value));
  const bool has_boxes = std::ranges::count(metrics.values, "box_ap", &NamedValue::name) > 0;
  return fmt::format("<h2>{}</h2><p>{}. {}</p><div class=\"row\" id=\"scores\">{}</div>\n", markup::escaped(title),
                     counted(metrics.images, "image"), markup::escaped(metrics.remark), tiles) +
         class_table(metrics.per_class) + precision_curves(metrics) + confusions(metrics) +
         mistake_pairs(mistakes, has_boxes);
}

}  // namespace fovea
