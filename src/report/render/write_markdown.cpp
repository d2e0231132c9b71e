// A document as GitHub's Markdown, small enough for a pull-request comment.
#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.hpp"
#include "report/render/writers.hpp"

namespace fp8bench::doc {
namespace {

constexpr std::size_t kBudgetBytes = 58000;  // GitHub takes 65,536 characters; the rest is for headings
constexpr std::size_t kLongestText = 500;
constexpr std::size_t kLongestOpenTable = 20;  // rows; a longer main table starts folded

// A block, whose lines may be cut from the end.
struct Section {
  std::string opening;
  std::vector<std::string> lines;  // no more than could ever fit
  std::size_t line_count = 0;
  std::size_t bytes = 0;
  std::string closing;

  [[nodiscard]] bool full() const { return bytes > kBudgetBytes; }
  void add(std::string line) {
    bytes += line.size();
    lines.push_back(std::move(line));
  }
};

std::string inline_text(const std::string& text, Tone tone = Tone::plain) {
  std::string escaped = escape_markdown(shortened(printable(text), kLongestText));
  escaped.erase(0, escaped.find_first_not_of(' '));
  escaped.erase(escaped.find_last_not_of(' ') + 1);
  return (tone == Tone::bad || tone == Tone::strong) && !escaped.empty() ? "**" + escaped + "**" : escaped;
}

// The start of a line must not open a list or a rule.
std::string line_text(const Paragraph& paragraph) {
  std::string text = inline_text(paragraph.text, paragraph.tone);
  const std::size_t at = text.find_first_not_of("0123456789");
  if (at == std::string::npos) return text;
  const bool numbered = at > 0 && (text.compare(at, 2, ". ") == 0 || text.compare(at, 2, ") ") == 0);
  if (numbered || text[0] == '-' || text[0] == '+') text.insert(at, "\\");
  return text;
}

Section section_of(const Heading& heading) { return {"### " + inline_text(heading.text) + "\n"}; }

Section section_of(const Paragraph& paragraph) { return {line_text(paragraph) + "\n"}; }

Section section_of(const Code& code) { return {"<code>" + inline_text(code.text) + "</code>\n"}; }

Section section_of(const Chart& /*chart*/) { return {}; }

Section section_of(const List& list) {
  Section section{.line_count = list.items.size()};
  for (const Paragraph& item : list.items) {
    if (section.full()) break;
    section.add("- " + line_text(item) + "\n");
  }
  return section;
}

Section section_of(const Table& table) {
  const std::vector<ShownColumn> shown = shown_columns(table);
  if (shown.empty()) return {};
  Section section{.line_count = table.rows.size()};
  if (table.main && table.rows.size() > kLongestOpenTable) {
    section.opening = fmt::format("<details><summary>{} rows</summary>\n\n", table.rows.size());
    section.closing = "\n</details>\n";
  }
  std::string rule;
  for (const ShownColumn& column : shown) {
    section.opening += "| " + inline_text(table.columns[column.index]) + " ";
    rule += column.numeric ? "|--:" : "|---";
  }
  section.opening += "|\n" + rule + "|\n";
  for (const std::vector<Cell>& row : table.rows) {
    if (section.full()) break;
    std::string line;
    for (const ShownColumn& column : shown) {
      line += "| " + inline_text(row[column.index].text, row[column.index].tone) + " ";
    }
    section.add(line + "|\n");
  }
  return section;
}

// The most bytes of lines that each section may have: short ones stay whole, and long ones share the rest.
std::size_t fair_share(const std::vector<Section>& sections) {
  std::size_t left = kBudgetBytes;
  std::vector<std::size_t> sizes;
  for (const Section& section : sections) {
    left -= std::min(left, section.opening.size() + section.closing.size());
    sizes.push_back(section.bytes);
  }
  std::sort(sizes.begin(), sizes.end());
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const std::size_t share = left / (sizes.size() - index);
    if (sizes[index] > share) return share;
    left -= sizes[index];
  }
  return kBudgetBytes;
}

}  // namespace

std::string to_markdown(const Document& document) {
  std::vector<Section> sections;
  if (!document.title.empty()) sections.push_back({"## " + inline_text(document.title) + "\n"});
  for (const Block& block : document.blocks) {
    Section section = std::visit([](const auto& content) { return section_of(content); }, block);
    if (!section.opening.empty() || !section.lines.empty()) sections.push_back(std::move(section));
  }
  const std::size_t share = fair_share(sections);
  std::string markdown;
  for (const Section& section : sections) {
    markdown += markdown.empty() ? section.opening : "\n" + section.opening;
    std::size_t written = 0;
    for (std::size_t bytes = 0; written < section.lines.size(); ++written) {
      bytes += section.lines[written].size();
      if (bytes > share) break;
      markdown += section.lines[written];
    }
    if (written < section.line_count) {
      markdown += fmt::format("\n{} more are left out here; the JSON report has them all.\n",
                              section.line_count - written);
    }
    markdown += section.closing;
  }
  return markdown;
}

}  // namespace fp8bench::doc
