#include "report/render/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <unordered_map>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/launching.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::number;
using doc::Tone;
using enum Launching;

// The least roomy format that shows a column.
enum class Room : std::uint8_t { terminal, page, csv };

// CSV has some columns after the case's keys, so that no older column moves.
enum class Place : std::uint8_t { usual, csv_end };

struct Column {
  const char* key;  // in CSV
  const char* title;
  Room room;
  Cell (*cell)(const Row&);
  Place place = Place::usual;
  std::optional<Launching> way;  // of a figure that is shown for each
};

Cell plain_cell(std::optional<double> value) { return number(value); }

template <auto kMember, auto kCell = plain_cell>
Cell row_figure(const Row& row) {
  return kCell(row.*kMember);
}

template <auto kMember, auto kCell = plain_cell>
Cell accuracy_figure(const Row& row) {
  return row.verdict.accuracy ? kCell((*row.verdict.accuracy).*kMember) : Cell{};
}

template <auto kMember>
Cell error_figure(const Row& row) {
  return marked(accuracy_figure<kMember, error_cell>(row), row.verdict.sampled);
}

template <Launching kWay, auto kMember>
Cell time_figure(const Row& row) {
  return time_of(row, kWay) ? time_cell((*time_of(row, kWay)).*kMember) : Cell{};
}

Cell match_cell(const Row& row) {
  const auto& accuracy = row.verdict.accuracy;
  return accuracy && accuracy->match ? Cell{std::string(name_of(*accuracy->match))} : Cell{};
}

Cell rate_cell(std::optional<double> rate) { return number(rate, rate < 10 ? 2 : rate < 100 ? 1 : 0); }

template <auto kMember>
Cell timed_flag(const Row& row) {
  return row.time_us ? flag_cell(row.*kMember) : Cell{};
}

template <Launching kWay>
Cell row_speedup(const Row& row) {
  Cell cell = speedup_cell(speedup_of(row, kWay));
  if (row.disturbed) cell.tone = Tone::muted;
  return cell;
}

constexpr std::array kColumns = std::to_array<Column>({
    {"id", "case", Room::terminal, [](const Row& row) { return Cell{row.id}; }},
    {"kernel", "kernel", Room::terminal, [](const Row& row) { return Cell{row.kernel}; }},
    {"status", "status", Room::terminal, [](const Row& row) { return status_cell(row.verdict.status); }},
    {"match", "match", Room::terminal, match_cell},
    {"arithmetic", "", Room::csv,
     [](const Row& row) { return Cell{row.verdict.accuracy ? row.verdict.accuracy->arithmetic : ""}; }},
    {"checked", "", Room::csv, accuracy_figure<&Accuracy::checked>},
    {"mismatches", "", Room::csv, accuracy_figure<&Accuracy::mismatches>},
    {"kernel_error", "error", Room::terminal, error_figure<&Accuracy::kernel_error>},
    {"quantization_error", "quant", Room::terminal, error_figure<&Accuracy::quantization_error>},
    {"flushed_share", "", Room::csv, accuracy_figure<&Accuracy::flushed_share>},
    {"saturated_share", "", Room::csv, accuracy_figure<&Accuracy::saturated_share>},
    {"time_alone_us", "µs", Room::terminal, time_figure<alone, &TimeUs::median>, Place::csv_end, alone},
    {"time_alone_low_us", "", Room::csv, time_figure<alone, &TimeUs::low>, Place::csv_end, alone},
    {"time_alone_high_us", "", Room::csv, time_figure<alone, &TimeUs::high>, Place::csv_end, alone},
    {"time_us", "µs", Room::terminal, time_figure<chained, &TimeUs::median>, Place::usual, chained},
    {"time_low_us", "", Room::csv, time_figure<chained, &TimeUs::low>},
    {"time_high_us", "", Room::csv, time_figure<chained, &TimeUs::high>},
    {"tflops", "TFLOPS", Room::terminal, row_figure<&Row::tflops, rate_cell>},
    {"gbps", "GB/s", Room::terminal, row_figure<&Row::gbps, rate_cell>},
    {"roofline_share", "roof", Room::terminal,
     [](const Row& row) { return share_cell(row.roofline_share, 0); }},
    {"energy_uj", "µJ", Room::terminal, row_figure<&Row::energy_uj, rate_cell>, Place::csv_end},
    {"speedup_alone", "speedup", Room::terminal, row_speedup<alone>, Place::csv_end, alone},
    {"speedup_alone_low", "", Room::csv, row_figure<&Row::speedup_alone_low>, Place::csv_end},
    {"speedup_alone_high", "", Room::csv, row_figure<&Row::speedup_alone_high>, Place::csv_end},
    {"speedup", "speedup", Room::terminal, row_speedup<chained>, Place::usual, chained},
    {"speedup_low", "", Room::csv, row_figure<&Row::speedup_low>},
    {"speedup_high", "", Room::csv, row_figure<&Row::speedup_high>},
    {"sm_clock_mhz", "MHz", Room::page, row_figure<&Row::sm_clock_mhz>},
    {"cache_resident", "", Room::csv, timed_flag<&Row::cache_resident>},
    {"steady", "", Room::csv, timed_flag<&Row::steady>, Place::csv_end},
    {"disturbed", "", Room::csv, timed_flag<&Row::disturbed>, Place::csv_end},
    {"variant_alone", "variant", Room::page, [](const Row& row) { return Cell{row.variant_alone}; },
     Place::csv_end, alone},
    {"variant", "variant", Room::page, [](const Row& row) { return Cell{row.variant}; }, Place::usual,
     chained},
    {"cause", "cause", Room::page,
     [](const Row& row) { return Cell{row.verdict.accuracy ? row.verdict.accuracy->cause : ""}; },
     Place::csv_end},
    {"sampled", "", Room::csv,
     [](const Row& row) { return row.verdict.accuracy ? flag_cell(row.verdict.sampled) : Cell{}; },
     Place::csv_end},
    {"reason", "reason", Room::page, [](const Row& row) { return Cell{row.verdict.reason}; }},
    {"notes", "notes", Room::page, [](const Row& row) { return Cell{joined(row.verdict.notes, "; ")}; }},
});

void add_column(doc::Table& table, std::string title, const std::vector<Row>& rows,
                Cell (*cell)(const Row&)) {
  table.columns.push_back(std::move(title));
  for (std::size_t index = 0; index < rows.size(); ++index) table.rows[index].push_back(cell(rows[index]));
}

Cell no_cell(const Row& /*row*/) { return {}; }

void add_csv_columns(doc::Table& table, const Report& report, Place place) {
  const auto has_alone = [](const Row& row) { return row.time_alone_us.has_value(); };
  const bool any_alone = std::any_of(report.rows.begin(), report.rows.end(), has_alone);
  for (const Column& column : kColumns) {
    const bool empty = column.way == Launching::alone && !any_alone;
    if (column.place == place) add_column(table, column.key, report.rows, empty ? no_cell : column.cell);
  }
}

bool is_shown(const Column& column, Room room, bool both_ways) {
  return column.room <= room && (both_ways || column.way != Launching::alone);
}

void add_shown_columns(doc::Table& table, const Report& report, Room room) {
  const bool both = timed_both_ways(report);
  for (const Column& column : kColumns) {
    if (!is_shown(column, room, both)) continue;
    add_column(table, column.way ? column_title(column.title, *column.way, both) : column.title, report.rows,
               column.cell);
    if (std::string_view(column.key) != "status") continue;
    add_column(table, "timing", report.rows, [](const Row& row) {
      return Cell{row.disturbed ? "disturbed" : "", std::nullopt, Tone::warning};
    });
  }
}

Cell field_cell(const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return {*text};
  if (const auto* flag = std::get_if<bool>(&value)) return flag_cell(*flag);
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return {std::to_string(*whole)};
  if (const auto* real = std::get_if<double>(&value)) return {"", *real};
  return {fmt::format("{}", fmt::join(std::get<std::vector<std::int64_t>>(value), "x"))};
}

// Their number differs from report to report.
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

std::string figures_of(const Row& row, bool both_ways) {
  std::vector<std::string> figures;
  if (row.disturbed) figures.emplace_back("disturbed");
  for (const Column& column : kColumns) {
    if (!is_shown(column, Room::page, both_ways)) continue;
    const Cell cell = column.cell(row);
    if (!cell.text.empty()) figures.push_back(fmt::format("{}: {}", column.key, cell.text));
  }
  return joined(figures, ", ");
}

}  // namespace

std::string column_title(const std::string& figure, Launching way, bool both_ways) {
  if (!both_ways) return figure;
  return way == Launching::chained ? "chained" : (figure == "speedup" ? "×" : figure) + " alone";
}

Cell time_cell(std::optional<double> time_us) {
  return number(time_us, time_us < 100 ? 2 : time_us < 1e4 ? 1 : 0);
}

Cell error_cell(std::optional<double> error) {
  if (!error) return {};
  return {*error == 0 ? "0" : fmt::format("{:.1e}", *error), error};
}

Cell marked(Cell figure, bool sampled) {
  if (figure.value) figure.text.insert(0, sample_mark(sampled));
  return figure;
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
  const Tone tone = status == Status::pass ? Tone::good : status == Status::skip ? Tone::warning : Tone::bad;
  return {std::string(name_of(status)), std::nullopt, tone};
}

Tone tone_of(Ruling ruling) {
  return ruling == Ruling::passed ? Tone::good : ruling == Ruling::undecided ? Tone::warning : Tone::bad;
}

std::vector<doc::Block> row_table(const Report& report, OutputFormat format) {
  const Room room = format == OutputFormat::csv    ? Room::csv
                    : format == OutputFormat::html ? Room::page
                                                   : Room::terminal;
  doc::Table table{.rows = std::vector<std::vector<Cell>>(report.rows.size()), .main = true};
  if (room == Room::csv) {
    add_csv_columns(table, report, Place::usual);
    add_case_columns(table, report.rows);
    add_csv_columns(table, report, Place::csv_end);
  } else {
    add_shown_columns(table, report, room);
  }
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
  std::vector<doc::TestCase> tests;
  const bool both_ways = timed_both_ways(report);
  if (report.disturbed()) tests.push_back({"run", "undisturbed", Status::skip, kDisturbedRun});
  bool shows_trouble = false;
  for (const Row& row : report.rows) {
    shows_trouble |= is_problem(row);
    tests.push_back({row.kernel, row.id, row.verdict.status, row.verdict.reason, figures_of(row, both_ways)});
  }
  const RunRuling run = rule_on_run(report, false);
  if (run.ruling != Ruling::passed && !shows_trouble)
    tests.push_back({"run", "finished", Status::error, run.reason});
  return tests;
}

}  // namespace fp8bench
