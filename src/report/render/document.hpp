// What a command has to say, apart from any format. All text is plain: each writer escapes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/core/names.hpp"

namespace fp8bench::doc {

enum class Tone : std::uint8_t { plain, good, warning, bad, muted, strong };

// These are the page's CSS classes.
constexpr auto names_of(Tone /*tag*/) {
  using enum Tone;
  return named<Tone>({{plain, ""},
                      {good, "good"},
                      {warning, "warning"},
                      {bad, "bad"},
                      {muted, "muted"},
                      {strong, "strong"}});
}

struct Heading {
  std::string text;
};

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

// A command, in a fixed-width font.
struct Code {
  std::string text;
};

struct List {
  std::vector<Paragraph> items;
};

struct Cell {
  std::string text;
  std::optional<double> value;  // the number that `text` shows: CSV writes it, and HTML sorts by it
  Tone tone = Tone::plain;
};

// A column in which some cell has a `value` is aligned to the right. Only CSV keeps a column with no text.
struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;  // one cell for each column
  bool main = false;  // CSV holds this table (or else the first), and HTML gives it a filter
};

struct Axis {
  std::string label;
  bool logarithmic = false;
  bool ticks_at_points = false;  // in place of round numbers
};

struct Point {
  double x = 0;
  double y = 0;
  std::string label;  // shown on hovering
};

// A `guide` is a grey dashed line, such as a limit.
enum class Mark : std::uint8_t { line, dots, guide };

struct Series {
  std::string name;
  std::vector<Point> points;
  Mark mark = Mark::line;
  std::optional<std::size_t> kind;  // series of one kind have one colour; without it, each takes the next
};

// A linear y axis starts at 0.
struct Plot {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::vector<std::string> categories;  // if given, they name x = 0, 1, ...
};

// Ratios, coloured by how far above or below 1 they are.
struct HeatMap {
  std::string title;
  std::string corner;  // says what the rows and columns are
  std::vector<std::string> columns;
  std::vector<std::string> rows;
  std::vector<std::optional<double>> ratios;  // row-major
};

// A piece of a bar. Pieces of one `kind` have one colour, and those with a name are in the legend.
struct Segment {
  std::string name;
  std::size_t kind = 0;
  double value = 0;
};

struct Bar {
  std::string name;
  std::vector<Segment> segments;
  std::string label;  // at its end, in place of its total
};

// Horizontal bars on one scale.
struct Bars {
  std::string title;
  std::string unit;
  std::vector<Bar> bars;
};

using Panel = std::variant<Plot, HeatMap, Bars>;

// Only HTML and SVG show charts.
struct Chart {
  std::string name;  // `-o NAME.svg` picks it
  std::string title;
  std::string caption;
  std::vector<Panel> panels;
};

using Block = std::variant<Heading, Paragraph, Code, List, Table, Chart>;

struct TestCase {
  std::string suite;
  std::string name;
  Status result = Status::pass;
  std::string message;  // why it did not pass
  std::string output;   // figures and notes
};

// Markdown keeps to the size of a pull-request comment by cutting the ends of long tables and lists, so put
// what matters first.
struct Document {
  std::string title;
  std::vector<Block> blocks;
  std::vector<TestCase> tests;  // JUnit shows these and nothing else
  double duration_s = 0;        // JUnit shares it evenly among the tests
};

// A number with `decimals` digits after the point, then `unit`. The cell is empty where the number is absent.
Cell number(std::optional<double> value, int decimals = 0, const std::string& unit = "");

}  // namespace fp8bench::doc
