// Charts as SVG. A panel is as wide as a phone's screen, so that its text needs no scaling.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <string_view>

#include "base/text/escape.hpp"
#include "report/render/scale.hpp"
#include "report/render/writers.hpp"

namespace fp8bench::doc {
namespace {

constexpr double kPanelWidth = 380;
constexpr std::string_view kFont =
    R"(font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#1f2328")";
constexpr std::string_view kTitle = R"(font-size="13" font-weight="bold")";
constexpr std::string_view kCentred = R"(text-anchor="middle")";
constexpr std::string_view kRight = R"(text-anchor="end")";
constexpr std::string_view kGrey = R"(fill="#59636e")";
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array kColours{"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                              "#d55e00", "#56b4e9", "#000000", "#999933"};

double width_of(const std::string& text) {
  return kLetterWidth * static_cast<double>(text_width(printable(text)));
}

std::string text_at(double x, double y, const std::string& text, std::string_view style = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, style, escape_markup(text));
}

std::string fitted(const std::string& text, double width) {
  return shortened(printable(text), static_cast<std::size_t>(width / kLetterWidth));
}

// A title that is too long goes on in a second line, since the end of an id may be all that tells it from
// others.
Drawing framed(const std::string& title, const std::string& content, double width, double height) {
  const std::string whole = printable(title);
  const double room = 0.9 * width;
  const std::size_t cut = width_of(whole) > room
                              ? whole.find_last_of("/ ", static_cast<std::size_t>(room / kLetterWidth) - 1)
                              : std::string::npos;
  std::string svg = text_at(0, 13, fitted(whole.substr(0, cut), room), kTitle);
  if (cut == std::string::npos) {
    svg += content;
  } else {
    constexpr double kLine = 16;
    svg += text_at(0, 13 + kLine, fitted(whole.substr(cut), room), kTitle);
    svg += fmt::format(R"svg(<g transform="translate(0 {})">{}</g>)svg", kLine, content);
    height += kLine;
  }
  return {
      fmt::format(
          R"(<svg width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" aria-label="{2}" {3}>{4}</svg>)",
          width, height, escape_markup(title), kFont, svg),
      width, height};
}

struct Frame {
  Scale x;
  Scale y;
};

Frame frame_of(const Plot& plot, double top) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (!plot.y.logarithmic) ys.push_back(0);
  constexpr double kLeft = 44;
  constexpr double kRightEdge = kPanelWidth - 22;
  return {plot.categories.empty() ? Scale(xs, plot.x, kLeft, kRightEdge)
                                  : Scale(plot.categories, kLeft, kRightEdge),
          Scale(ys, plot.y, top + 190, top)};
}

std::string grid_line(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#e1e5ea"/>)", x1, y1, x2, y2);
}

std::string draw_axes(const Plot& plot, const Frame& frame) {
  const auto& [x, y] = frame;
  std::string svg = text_at(0, y.end() - 10, plot.y.label, kGrey);
  for (const Tick& tick : y.ticks()) {
    svg += grid_line(x.start(), tick.pixel, x.end(), tick.pixel);
    svg += text_at(x.start() - 6, tick.pixel + 4, tick.label, kRight);
  }
  for (const Tick& tick : x.ticks()) {
    if (plot.categories.empty()) svg += grid_line(tick.pixel, y.start(), tick.pixel, y.end());
    svg += text_at(tick.pixel, y.start() + 15, tick.label, kCentred);
  }
  return svg + text_at((x.start() + x.end()) / 2, y.start() + 30, plot.x.label,
                       fmt::format("{} {}", kCentred, kGrey));
}

std::string draw_series(const Series& series, const Frame& frame, std::string_view colour) {
  constexpr std::size_t kMostMarkedPoints = 24;
  const bool marked =
      series.mark == Mark::dots || (series.mark == Mark::line && series.points.size() <= kMostMarkedPoints);
  std::string path;
  std::string dots;
  for (const Point& point : series.points) {
    if (!frame.x.holds(point.x) || !frame.y.holds(point.y)) continue;
    const double x = frame.x.pixel(point.x);
    const double y = frame.y.pixel(point.y);
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x, y);
    if (!marked) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>{}</title></circle>)", x, y,
                        escape_markup(point.label.empty() ? fmt::format("{:.4g}", point.y) : point.label));
  }
  if (series.points.size() < 2) return fmt::format(R"(<g fill="{}">{}</g>)", colour, dots);
  if (series.mark == Mark::dots)
    return fmt::format(R"(<g fill="{}" fill-opacity="0.6">{}</g>)", colour, dots);
  return fmt::format(R"(<path d="{0}" fill="none" stroke="{1}" stroke-width="1.5"{2}/><g fill="{1}">{3}</g>)",
                     path, colour, series.mark == Mark::guide ? R"( stroke-dasharray="5 3")" : "", dots);
}

Drawing draw_panel(const Plot& plot) {
  const Frame frame = frame_of(plot, plot.title.empty() ? 24 : 42);
  std::string svg = draw_axes(plot, frame);
  std::string marks;
  double legend_x = 0;
  double legend_y = frame.y.start() + 48;
  std::size_t colours_used = 0;
  for (const Series& series : plot.series) {
    const bool guide = series.mark == Mark::guide;
    const char* colour = guide ? "#59636e" : kColours[series.kind.value_or(colours_used++) % kColours.size()];
    marks.insert(0, draw_series(series, frame, colour));  // the first series lies on top
    if (series.name.empty()) continue;
    const std::string name = fitted(series.name, kPanelWidth - 16);
    if (legend_x > 0 && legend_x + 16 + width_of(name) > kPanelWidth) {
      legend_x = 0;
      legend_y += 16;
    }
    svg += fmt::format(R"(<rect x="{:.1f}" y="{}" width="10" height="{}" fill="{}"/>)", legend_x,
                       legend_y - (guide ? 5 : 9), guide ? 2 : 10, colour);
    svg += text_at(legend_x + 14, legend_y, name);
    legend_x += width_of(name) + 24;
  }
  return framed(plot.title, svg + marks, kPanelWidth, legend_y + 6);
}

// Near white at 1, and at full blue or orange from a factor of 1.6 up or down.
std::string ratio_colour(double ratio) {
  const double strength = std::min(1.0, std::abs(std::log(ratio)) / std::log(1.6));
  const std::array full = ratio >= 1 ? std::array{74, 152, 214} : std::array{230, 110, 40};
  std::string colour = "#";
  for (const int channel : full)
    colour += fmt::format("{:02x}", std::lround(245 + (channel - 245) * strength));
  return colour;
}

Drawing draw_panel(const HeatMap& map) {
  constexpr double kCellHeight = 22;
  constexpr double kTop = 40;
  double left = width_of(map.corner);
  for (const std::string& row : map.rows) left = std::max(left, width_of(row));
  left = std::ceil(left) + 12;
  double cell_width = 44;
  for (const std::string& column : map.columns)
    cell_width = std::max(cell_width, std::ceil(width_of(column)) + 6);
  const auto x_of = [&](std::size_t column) { return left + cell_width * static_cast<double>(column); };
  std::string svg = text_at(left - 8, kTop - 6, map.corner, fmt::format("{} {}", kRight, kGrey));
  double width = std::min(kPanelWidth, std::ceil(width_of(map.title) / 0.9) + 8);
  for (std::size_t column = 0; column < map.columns.size(); ++column) {
    svg += text_at(x_of(column) + cell_width / 2, kTop - 6, map.columns[column], kCentred);
    width = std::max(width, x_of(column) + cell_width);
  }
  double y = kTop;
  auto ratio = map.ratios.begin();
  for (const std::string& row : map.rows) {
    svg += text_at(left - 8, y + 15, row, kRight);
    for (std::size_t column = 0; column < map.columns.size(); ++column, ++ratio) {
      if (!(ratio->value_or(0) > 0)) continue;
      svg += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}"/>)", x_of(column), y,
                         cell_width - 1, kCellHeight - 1, ratio_colour(**ratio));
      svg += text_at(x_of(column) + cell_width / 2, y + 15, fmt::format("{:.2f}", **ratio), kCentred);
    }
    y += kCellHeight;
  }
  return framed(map.title, svg, width, y);
}

// Each bar has its name above it. A legend names each kind of segment once.
Drawing draw_panel(const Bars& chart) {
  constexpr double kBarHeight = 14;
  const auto colour_of = [](const Segment& segment) { return kColours[segment.kind % kColours.size()]; };
  const auto total_of = [](const Bar& bar) {
    return std::accumulate(bar.segments.begin(), bar.segments.end(), 0.0,
                           [](double sum, const Segment& segment) { return sum + segment.value; });
  };
  double longest = 0;
  double label_room = 70;
  for (const Bar& bar : chart.bars) {
    longest = std::max(longest, total_of(bar));
    label_room = std::clamp(width_of(bar.label) + 6, label_room, kPanelWidth / 2);
  }
  std::string svg;
  std::map<std::pair<std::size_t, std::string>, const char*> legend;
  double y = 32;
  for (const Bar& bar : chart.bars) {
    svg += text_at(0, y, fitted(bar.name, kPanelWidth), kGrey);
    double x = 0;
    for (const Segment& segment : bar.segments) {
      const double width = segment.value > 0 ? (kPanelWidth - label_room) * segment.value / longest : 0;
      svg += fmt::format(
          R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{}</title></rect>)", x,
          y + 4, width, kBarHeight, colour_of(segment),
          escape_markup(fmt::format("{}: {:.1f} {}", segment.name.empty() ? bar.name : segment.name,
                                    segment.value, chart.unit)));
      x += width;
      if (!segment.name.empty()) legend[{segment.kind, segment.name}] = colour_of(segment);
    }
    svg += text_at(x + 5, y + kBarHeight + 1,
                   bar.label.empty() ? fmt::format("{:.1f} {}", total_of(bar), chart.unit) : bar.label);
    y += kBarHeight + 20;
  }
  for (const auto& [segment, colour] : legend) {
    svg += fmt::format(R"(<rect x="0" y="{}" width="10" height="10" fill="{}"/>)", y - 5, colour);
    svg += text_at(14, y + 4, fitted(segment.second, kPanelWidth - 14));
    y += 15;
  }
  return framed(chart.title, svg, kPanelWidth, legend.empty() ? y - 10 : y);
}

}  // namespace

Drawing draw(const Panel& panel) {
  return std::visit([](const auto& content) { return draw_panel(content); }, panel);
}

std::string to_svg(const Chart& chart) {
  constexpr double kMargin = 20;
  constexpr double kWidest = 1240;
  const std::string caption =
      chart.panels.empty() ? "This report has no data for this chart." : chart.caption;
  std::string svg = text_at(kMargin, 30, chart.title, R"(font-size="17" font-weight="bold")");
  svg += text_at(kMargin, 48, caption, kGrey);
  double width = std::ceil(std::max(1.5 * width_of(chart.title), 0.85 * width_of(caption))) + 2 * kMargin;
  double x = kMargin;
  double y = 64;
  double height = y;
  for (const auto& panel : chart.panels) {
    const Drawing drawing = draw(panel);
    if (x > kMargin && x + drawing.width + kMargin > kWidest) {
      x = kMargin;
      y = height;
    }
    svg += fmt::format("\n<g transform=\"translate({} {})\">{}</g>", x, y, drawing.svg);
    x += drawing.width + kMargin;
    width = std::max(width, x);
    height = std::max(height, y + drawing.height + kMargin);
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" {2}>
<rect width="100%" height="100%" fill="#fff"/>{3}
</svg>
)",
      width, height, kFont, svg);
}

}  // namespace fp8bench::doc
