#include "report/columns.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <unordered_map>

#include "core/names.hpp"
#include "core/text.hpp"
#include "report/groups.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::number;
using doc::Tone;

// The least roomy format that shows a column.
enum class Room : std::uint8_t { terminal, page, csv };

struct Column {
  const char* key;  // in CSV
  const char* title;
  Room room;
  Cell (*cell)(const Row&);
};

template <class T>
std::optional<double> accuracy_figure(const Row& row, T Accuracy::*member) {
  return row.verdict.accuracy ? std::optional<double>((*row.verdict.accuracy).*member) : std::nullopt;
}

std::optional<double> time_figure(const Row& row, double TimeUs::*member) {
  return row.time_us ? std::optional((*row.time_us).*member) : std::nullopt;
}

Cell match_cell(const Row& row) {
  const auto& accuracy = row.verdict.accuracy;
  return accuracy && accuracy->match ? Cell{std::string(name_of(*accuracy->match))} : Cell{};
}

Cell rate_cell(std::optional<double> rate) { return number(rate, rate < 10 ? 2 : rate < 100 ? 1 : 0); }

constexpr std::array kColumns = std::to_array<Column>({
    {"id", "case", Room::terminal, [](const Row& row) { return Cell{row.id}; }},
    {"kernel", "kernel", Room::terminal, [](const Row& row) { return Cell{row.kernel}; }},
    {"status", "status", Room::terminal, [](const Row& row) { return status_cell(row.verdict.status); }},
    {"match", "match", Room::terminal, match_cell},
    {"arithmetic", "", Room::csv,
     [](const Row& row) { return Cell{row.verdict.accuracy ? row.verdict.accuracy->arithmetic : ""}; }},
    {"checked", "", Room::csv,
     [](const Row& row) { return number(accuracy_figure(row, &Accuracy::checked)); }},
    {"mismatches", "", Room::csv,
     [](const Row& row) { return number(accuracy_figure(row, &Accuracy::mismatches)); }},
    {"kernel_error", "error", Room::terminal,
     [](const Row& row) { return error_cell(accuracy_figure(row, &Accuracy::kernel_error)); }},
    {"quantization_error", "quant", Room::terminal,
     [](const Row& row) { return error_cell(accuracy_figure(row, &Accuracy::quantization_error)); }},
    {"flushed_share", "", Room::csv,
     [](const Row& row) { return number(accuracy_figure(row, &Accuracy::flushed_share)); }},
    {"saturated_share", "", Room::csv,
     [](const Row& row) { return number(accuracy_figure(row, &Accuracy::saturated_share)); }},
    {"time_us", "µs", Room::terminal,
     [](const Row& row) { return time_cell(time_figure(row, &TimeUs::median)); }},
    {"time_low_us", "", Room::csv, [](const Row& row) { return number(time_figure(row, &TimeUs::low)); }},
    {"time_high_us", "", Room::csv, [](const Row& row) { return number(time_figure(row, &TimeUs::high)); }},
    {"tflops", "TFLOPS", Room::terminal, [](const Row& row) { return rate_cell(row.tflops); }},
    {"gbps", "GB/s", Room::terminal, [](const Row& row) { return rate_cell(row.gbps); }},
    {"roofline_share", "roof", Room::terminal,
     [](const Row& row) { return share_cell(row.roofline_share, 0); }},
    {"speedup", "speedup", Room::terminal, [](const Row& row) { return speedup_cell(row.speedup); }},
    {"speedup_low", "", Room::csv, [](const Row& row) { return number(row.speedup_low); }},
    {"speedup_high", "", Room::csv, [](const Row& row) { return number(row.speedup_high); }},
    {"sm_clock_mhz", "MHz", Room::page, [](const Row& row) { return number(row.sm_clock_mhz); }},
    {"cache_resident", "", Room::csv,
     [](const Row& row) { return Cell{!row.time_us         ? ""
                                      : row.cache_resident ? "true"
                                                           : "false"}; }},
    {"variant", "variant", Room::page, [](const Row& row) { return Cell{row.variant}; }},
    {"reason", "reason", Room::page, [](const Row& row) { return Cell{row.verdict.reason}; }},
    {"notes", "notes", Room::page, [](const Row& row) { return Cell{joined(row.verdict.notes, "; ")}; }},
});

doc::Table table_of(const std::vector<Row>& rows, Room room) {
  doc::Table table{.main = true};
  for (const Column& column : kColumns) {
    if (column.room <= room) table.columns.emplace_back(room == Room::csv ? column.key : column.title);
  }
  table.rows.reserve(rows.size());
  for (const Row& row : rows) {
    std::vector<Cell>& cells = table.rows.emplace_back();
    cells.reserve(table.columns.size() + (room == Room::csv ? row.fields.size() : 1));
    for (const Column& column : kColumns) {
      if (column.room <= room) cells.push_back(column.cell(row));
    }
  }
  return table;
}

Cell field_cell(const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return {*text};
  if (const auto* flag = std::get_if<bool>(&value)) return {*flag ? "true" : "false"};
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return {std::to_string(*whole)};
  if (const auto* real = std::get_if<double>(&value)) return {"", *real};
  std::vector<std::string> sizes;
  for (const std::int64_t size : std::get<std::vector<std::int64_t>>(value))
    sizes.push_back(std::to_string(size));
  return {joined(sizes, "x")};
}

// They come last, so that the other columns keep their places from report to report.
void add_case_columns(doc::Table& table, const std::vector<Row>& rows) {
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    for (const auto& [key, value] : rows[index].fields) {
      const auto [place, added] = places.emplace(key, table.columns.size());
      if (added) table.columns.push_back(key);
      table.rows[index].resize(table.columns.size());
      table.rows[index][place->second] = field_cell(value);
    }
  }
  for (std::vector<Cell>& cells : table.rows) cells.resize(table.columns.size());
}

// Numbers each note and reason for a skip, and puts the numbers in a last column.
doc::List add_footnotes(doc::Table& table, const std::vector<Row>& rows) {
  doc::List footnotes;
  std::unordered_map<std::string_view, std::size_t> numbers;
  table.columns.emplace_back("note");
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Verdict& verdict = rows[index].verdict;
    std::vector<std::string> marks;
    const auto cite = [&](std::string_view text, Tone tone) {
      const auto [known, added] = numbers.emplace(text, numbers.size() + 1);
      if (added) footnotes.items.push_back({fmt::format("({}) {}", known->second, text), tone});
      marks.push_back(std::to_string(known->second));
    };
    if (verdict.status == Status::skip) cite(verdict.reason, Tone::warning);
    for (const std::string& note : verdict.notes) cite(note, Tone::plain);
    if (rows[index].cache_resident)
      cite("cache-resident: too small to be timed from a cold cache", Tone::plain);
    table.rows[index].push_back({marks.empty() ? "" : "(" + joined(marks, ",") + ")"});
  }
  return footnotes;
}

std::string figures_of(const Row& row) {
  std::vector<std::string> figures;
  for (const Column& column : kColumns) {
    if (column.room == Room::csv) continue;
    const Cell cell = column.cell(row);
    if (!cell.text.empty()) figures.push_back(fmt::format("{}: {}", column.key, cell.text));
  }
  return joined(figures, ", ");
}

}  // namespace

Cell time_cell(std::optional<double> time_us) {
  return number(time_us, time_us < 100 ? 2 : time_us < 1e4 ? 1 : 0);
}

Cell error_cell(std::optional<double> error) {
  if (!error) return {};
  return {*error == 0 ? "0" : fmt::format("{:.1e}", *error), error};
}

Cell share_cell(std::optional<double> share, int decimals) {
  return share ? Cell{fmt::format("{:.{}f}%", 100 * *share, decimals), share} : Cell{};
}

Cell speedup_cell(std::optional<double> speedup) {
  Cell cell = number(speedup, 2);
  if (speedup) cell.tone = *speedup >= 1.02 ? Tone::good : *speedup <= 0.98 ? Tone::warning : Tone::plain;
  return cell;
}

Cell status_cell(Status status) {
  constexpr std::array kTones{Tone::good, Tone::bad, Tone::warning, Tone::bad};
  return {std::string(name_of(status)), std::nullopt, kTones[static_cast<std::size_t>(status)]};
}

Tone tone_of(Ruling ruling) {
  return std::array{Tone::good, Tone::warning, Tone::bad}[static_cast<std::size_t>(ruling)];
}

std::vector<doc::Block> row_table(const Report& report, OutputFormat format) {
  const Room room = format == OutputFormat::csv    ? Room::csv
                    : format == OutputFormat::html ? Room::page
                                                   : Room::terminal;
  doc::Table table = table_of(report.rows, room);
  if (room == Room::csv) add_case_columns(table, report.rows);
  doc::List footnotes = room == Room::terminal ? add_footnotes(table, report.rows) : doc::List();
  if (format == OutputFormat::terminal) {
    for (std::size_t index = 1; index < report.rows.size(); ++index) {
      if (report.rows[index].id == report.rows[index - 1].id) table.rows[index].front() = {};
    }
  }
  std::vector<doc::Block> blocks;
  blocks.emplace_back(std::move(table));
  blocks.emplace_back(std::move(footnotes));
  return blocks;
}

std::vector<doc::TestCase> row_tests(const Report& report) {
  using doc::TestResult;
  constexpr std::array kResults{TestResult::passed, TestResult::failed, TestResult::skipped,
                                TestResult::error};
  std::vector<doc::TestCase> tests;
  bool shows_trouble = false;
  for (const Row& row : report.rows) {
    const TestResult result = kResults[static_cast<std::size_t>(row.verdict.status)];
    shows_trouble |= result == TestResult::failed || result == TestResult::error;
    tests.push_back({row.kernel, row.id, result, row.verdict.reason, figures_of(row)});
  }
  const RunRuling run = rule_on_run(report, false);
  if (run.ruling != Ruling::passed && !shows_trouble)
    tests.push_back({"run", "finished", TestResult::error, run.reason});
  return tests;
}

}  // namespace fp8bench
