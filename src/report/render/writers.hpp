// A document in each format. Commands reach these through render.hpp.
#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "report/render/document.hpp"

namespace fp8bench::doc {

std::string to_csv(const Document& document);
std::string to_junit(const Document& document);
std::string to_markdown(const Document& document);
std::string to_html(const Document& document);

// One panel as an <svg> element.
struct Drawing {
  std::string svg;
  double width = 0;
  double height = 0;
};
Drawing draw(const Panel& panel);

// A whole chart as an SVG file.
std::string to_svg(const Chart& chart);

struct ShownColumn {
  std::size_t index = 0;
  bool numeric = false;
};

// The columns in which some cell has text.
std::vector<ShownColumn> shown_columns(const Table& table);

}  // namespace fp8bench::doc
