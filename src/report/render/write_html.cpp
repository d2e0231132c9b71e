// A document as one HTML page that loads nothing.
#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "base/text/escape.hpp"
#include "report/render/page_assets.hpp"
#include "report/render/writers.hpp"

namespace fp8bench::doc {
namespace {

constexpr std::size_t kMostRows = 10000;           // browsers take many seconds to lay out longer tables
constexpr std::size_t kLongestUnboxedTable = 100;  // rows; a longer table scrolls in a box
constexpr double kMostOpenHeight = 3300;           // of a chart's panels together, which is 12 plots
constexpr std::size_t kLongestUnwrapped = 24;

std::string element(std::string_view tag, std::string_view classes, std::string_view text) {
  if (classes.empty()) return fmt::format("<{0}>{1}</{0}>\n", tag, escape_markup(text));
  return fmt::format("<{0} class=\"{1}\">{2}</{0}>\n", tag, classes, escape_markup(text));
}

std::string cell_element(const Cell& cell, bool numeric) {
  std::string classes(name_of(cell.tone));
  const bool spaced = cell.text.find(' ') != std::string::npos;
  if (numeric) {
    classes += " number";
  } else if (cell.text.size() > kLongestUnwrapped) {
    classes += spaced ? " prose" : " id";
  }
  std::string html = "<td";
  if (!classes.empty()) html += fmt::format(" class=\"{}\"", classes.substr(classes[0] == ' ' ? 1 : 0));
  if (cell.value) html += fmt::format(" data-value=\"{:.6g}\"", *cell.value);
  return html + ">" + escape_markup(cell.text) + "</td>";
}

std::string html_of(const Heading& heading) { return element("h2", "", heading.text); }

std::string html_of(const Paragraph& paragraph) {
  return element("p", name_of(paragraph.tone), paragraph.text);
}

std::string html_of(const Code& code) { return element("pre", "", code.text); }

std::string html_of(const List& list) {
  if (list.items.empty()) return "";
  std::string html = "<ul>\n";
  for (const Paragraph& item : list.items) html += element("li", name_of(item.tone), item.text);
  return html + "</ul>\n";
}

std::string html_of(const Table& table) {
  const std::vector<ShownColumn> shown = shown_columns(table);
  if (shown.empty()) return "";
  std::string html = "<section class=\"table\">\n";
  if (table.main) {
    html +=
        R"(<p><input type="search" placeholder="Filter by words" aria-label="Filter rows"> <output></output></p>)";
  }
  html += fmt::format("<div class=\"scroll{}\" tabindex=\"0\"><table>\n<thead><tr>",
                      table.rows.size() > kLongestUnboxedTable ? " long" : "");
  for (const ShownColumn& column : shown) {
    html += fmt::format("<th{}><button>{}</button></th>", column.numeric ? " class=\"number\"" : "",
                        escape_markup(table.columns[column.index]));
  }
  html += "</tr></thead>\n<tbody>\n";
  for (std::size_t row = 0; row < std::min(table.rows.size(), kMostRows); ++row) {
    html += "<tr>";
    for (const ShownColumn& column : shown)
      html += cell_element(table.rows[row][column.index], column.numeric);
    html += "</tr>\n";
  }
  html += "</tbody></table></div>\n";
  if (table.rows.size() > kMostRows) {
    html += element("p", "warning",
                    fmt::format("These are the first {} of {} rows; the JSON report has them all.", kMostRows,
                                table.rows.size()));
  }
  return html + "</section>\n";
}

// Those of a long chart's end are folded away.
std::string panels_element(const std::vector<Panel>& panels) {
  std::string open;
  std::string folded;
  std::size_t folded_count = 0;
  double height = 0;
  for (const Panel& panel : panels) {
    const Drawing drawing = draw(panel);
    const bool is_open = height < kMostOpenHeight;
    (is_open ? open : folded) +=
        fmt::format("<div style=\"--width:{}px\">{}</div>\n", drawing.width, drawing.svg);
    folded_count += is_open ? 0 : 1;
    height += drawing.height;
  }
  const auto box = [](const std::string& content) {
    return "<div class=\"panels\">\n" + content + "</div>\n";
  };
  if (folded.empty()) return box(open);
  return fmt::format("{}<details><summary>{} more</summary>\n{}</details>\n", box(open), folded_count,
                     box(folded));
}

std::string html_of(const Chart& chart) {
  if (chart.panels.empty()) return "";
  std::string html = fmt::format("<figure id=\"{}\"{}>\n<figcaption>\n", escape_markup(chart.name),
                                 chart.panels.size() == 1 ? " class=\"single\"" : "");
  html += element("h2", "", chart.title);
  if (!chart.caption.empty()) html += element("p", "muted", chart.caption);
  return html + "</figcaption>\n" + panels_element(chart.panels) + "</figure>\n";
}

}  // namespace

std::string to_html(const Document& document) {
  std::string html =
      fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<main>
<h1>{0}</h1>
)",
                  escape_markup(document.title.empty() ? "fp8bench" : document.title), kPageStyle);
  for (const Block& block : document.blocks) {
    html += std::visit([](const auto& content) { return html_of(content); }, block);
  }
  html += fmt::format("</main>\n<script>{}</script>\n</body>\n</html>\n", kPageScript);
  return html;
}

}  // namespace fp8bench::doc
