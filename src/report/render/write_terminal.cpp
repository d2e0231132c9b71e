// A document as text for a terminal.
#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/text/escape.hpp"
#include "report/render/render.hpp"
#include "report/render/writers.hpp"

namespace fp8bench {
namespace {

using namespace doc;

constexpr std::size_t kWidth = 120;
constexpr std::size_t kGap = 2;
constexpr std::size_t kLeastWrappedWidth = 40;
constexpr std::size_t kLeastFirstWidth = 8;
constexpr std::string_view kBold = "1";

std::string_view colour_of(Tone tone) {
  switch (tone) {
    case Tone::good: return "32";
    case Tone::warning: return "33";
    case Tone::bad: return "1;31";
    case Tone::muted: return "2";
    case Tone::strong: return kBold;
    default: return "";
  }
}

// Breaks at spaces only, so that an id or a path can still be copied.
std::vector<std::string_view> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string_view> lines;
  while (text.size() > width && text_width(text.substr(0, 4 * width)) > width) {
    std::size_t space = text.rfind(' ', width);
    if (space == std::string_view::npos) space = text.find(' ');
    if (space == std::string_view::npos) break;
    lines.push_back(text.substr(0, space));
    text.remove_prefix(space + 1);
  }
  lines.push_back(text);
  return lines;
}

// A table that is too wide wraps the prose in its last column, and then gives the longest cells of its first
// column a line of their own.
std::vector<std::size_t> column_widths(const Table& table, const std::vector<ShownColumn>& shown) {
  const auto widest = [&](std::size_t column, std::size_t limit) {
    std::size_t width = text_width(printable(table.columns[column]));
    for (const std::vector<Cell>& row : table.rows) {
      const std::size_t cell = text_width(printable(row[column].text));
      if (cell <= limit) width = std::max(width, cell);
    }
    return width;
  };
  std::vector<std::size_t> widths;
  widths.reserve(shown.size());
  for (const ShownColumn& column : shown) widths.push_back(widest(column.index, kWidth));
  widths.back() = std::min(widest(shown.back().index, std::string::npos), kWidth);
  const auto room_for = [&](std::size_t width, std::size_t least) {
    const std::size_t others =
        std::accumulate(widths.begin(), widths.end(), kGap * (widths.size() - 1)) - width;
    return others + least < kWidth ? kWidth - others : least;
  };
  if (shown.size() > 1) {
    widths.back() = std::min(widths.back(), kLeastWrappedWidth);
    widths.front() = widest(shown.front().index, room_for(widths.front(), kLeastFirstWidth));
  }
  widths.back() = room_for(widths.back(), std::min(widths.back(), kLeastWrappedWidth));
  if (shown.back().numeric) widths.back() = widest(shown.back().index, kWidth);
  return widths;
}

class Writer {
 public:
  explicit Writer(bool colour) : colour_(colour) {}

  void operator()(const Heading& heading) {
    separate();
    put(printable(heading.text), kBold);
    end_line();
    after_heading_ = true;
  }

  void operator()(const Paragraph& paragraph) {
    separate();
    put_wrapped(paragraph.text, colour_of(paragraph.tone), 0, kWidth);
  }

  void operator()(const Code& code) {
    separate();
    put(printable(code.text), "");
    end_line();
  }

  void operator()(const List& list) {
    if (!list.items.empty()) separate();
    for (const Paragraph& item : list.items) {
      pad(kGap);
      put_wrapped(item.text, colour_of(item.tone), 2 * kGap, kWidth - 2 * kGap);
    }
  }

  void operator()(const Table& table) {
    const std::vector<ShownColumn> shown = shown_columns(table);
    if (shown.empty()) return;
    separate();
    const std::vector<std::size_t> widths = column_widths(table, shown);
    std::vector<Cell> header;
    for (const std::string& title : table.columns) header.push_back({title});
    put_row(header, shown, widths, true);
    for (const std::vector<Cell>& row : table.rows) put_row(row, shown, widths, false);
  }

  void operator()(const Chart& /*chart*/) {}

  std::string take() { return std::move(text_); }

 private:
  void put_row(const std::vector<Cell>& row, const std::vector<ShownColumn>& shown,
               const std::vector<std::size_t>& widths, bool header) {
    std::size_t indent = 0;
    for (std::size_t at = 0; at < shown.size(); ++at) {
      const Cell& cell = row[shown[at].index];
      const std::string_view style = header ? kBold : colour_of(cell.tone);
      if (at + 1 == shown.size() && !shown[at].numeric)
        return put_wrapped(cell.text, style, indent, widths[at]);
      const std::string text = printable(cell.text);
      const std::size_t width = text_width(text);
      const std::size_t slack = widths[at] - std::min(width, widths[at]);
      if (shown[at].numeric) pad(slack);
      put(text, style);
      indent += widths[at] + kGap;
      if (width > widths[at]) {
        end_line();
        pad(indent);
      } else {
        pad(shown[at].numeric ? kGap : kGap + slack);
      }
    }
    end_line();
  }

  void put_wrapped(const std::string& text, std::string_view style, std::size_t indent, std::size_t width) {
    const std::string clean = printable(text);
    bool first = true;
    for (const std::string_view line : wrapped(clean, width)) {
      if (!std::exchange(first, false)) pad(indent);
      put(line, style);
      end_line();
    }
  }

  void put(std::string_view text, std::string_view style) {
    const bool styled = colour_ && !style.empty() && !text.empty();
    if (styled) text_.append("\x1b[").append(style).append("m");
    text_ += text;
    if (styled) text_ += "\x1b[0m";
  }

  void pad(std::size_t spaces) { text_.append(spaces, ' '); }

  void end_line() {
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_ += '\n';
  }

  void separate() {
    if (!std::exchange(after_heading_, false) && !text_.empty()) text_ += '\n';
  }

  bool colour_;
  bool after_heading_ = false;
  std::string text_;
};

}  // namespace

std::string render_terminal(const Document& document, bool colour) {
  Writer writer(colour);
  if (!document.title.empty()) writer(Heading{document.title});
  for (const Block& block : document.blocks) std::visit(writer, block);
  return writer.take();
}

}  // namespace fp8bench
