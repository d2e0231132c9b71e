#include "report/render/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "report/render/writers.hpp"

namespace fp8bench {
namespace {

// The chart that the file is named after, or else the first that shows anything.
doc::Chart chart_for(const doc::Document& document, const std::filesystem::path& path) {
  const std::string stem = lower_case(path.stem());
  const doc::Chart* first = nullptr;
  for (const doc::Block& block : document.blocks) {
    const auto* chart = std::get_if<doc::Chart>(&block);
    if (chart == nullptr) continue;
    if (stem.find(chart->name) != std::string::npos) return *chart;
    if (first == nullptr && !chart->panels.empty()) first = chart;
  }
  return first != nullptr ? *first : doc::Chart{.title = document.title};
}

}  // namespace

doc::Cell doc::number(std::optional<double> value, int decimals, const std::string& unit) {
  if (!value || !std::isfinite(*value)) return {};
  return {fmt::format("{:.{}f}{}", *value, decimals, unit), value};
}

std::vector<doc::ShownColumn> doc::shown_columns(const Table& table) {
  std::vector<ShownColumn> shown;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const auto has_text = [&](const std::vector<Cell>& row) { return !row[index].text.empty(); };
    const auto has_value = [&](const std::vector<Cell>& row) { return row[index].value.has_value(); };
    if (std::any_of(table.rows.begin(), table.rows.end(), has_text)) {
      shown.push_back({index, std::any_of(table.rows.begin(), table.rows.end(), has_value)});
    }
  }
  return shown;
}

OutputFormat output_format_of(const std::filesystem::path& path) {
  if (const auto format = from_name<OutputFormat>(lower_case(path.extension()))) return *format;
  throw InputError(
      fmt::format("{}: the extension picks the format, and must be .json, .csv, .md, .xml (JUnit), .html, "
                  ".svg or, for a bring-up, .prom",
                  path.string()));
}

std::string render_file(const Presentation& result, const std::filesystem::path& path) {
  const OutputFormat format = output_format_of(path);
  if (format == OutputFormat::json) return result.json();
  if (format == OutputFormat::prometheus) return result.metrics();
  const doc::Document document = result.document(format);
  switch (format) {
    case OutputFormat::csv: return to_csv(document);
    case OutputFormat::markdown: return to_markdown(document);
    case OutputFormat::junit: return to_junit(document);
    case OutputFormat::html: return to_html(document);
    default: return to_svg(chart_for(document, path));
  }
}

}  // namespace fp8bench
