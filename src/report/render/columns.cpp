#include "report/render/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <functional>
#include <unordered_map>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "report/record/groups.hpp"
#include "report/record/launching.hpp"
#include "report/record/speedups.hpp"

namespace fp8bench {
namespace {

using doc::Cell;
using doc::number;
using doc::Tone;
using enum Launching;

// The formats that show a column, as a mask. Text is the terminal's and Markdown.
using Formats = std::uint8_t;
constexpr Formats kText = 1, kPage = 2, kJunit = 4;
constexpr Formats kShown = kText | kPage | kJunit;

// CSV has some columns after the case's keys, so that no older column moves.
enum class Place : std::uint8_t { usual, csv_end };

// A figure as it is saved, for CSV.
struct SavedColumn {
  const char* key;
  Cell (*cell)(const Row&);
  Place place = Place::usual;
  std::optional<Launching> way;
};

// A figure as people read it: it is of the time alone, unless its title says otherwise.
struct ReadColumn {
  const char* key;  // in JUnit
  const char* title;
  Formats formats;
  std::function<Cell(const Row&)> cell;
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
Cell saved_speedup(const Row& row) {
  return number(speedup_of(row, kWay));
}

template <auto kMember>
Cell text_cell(const Row& row) {
  return {row.*kMember};
}

template <auto kMember>
Cell accuracy_text(const Row& row) {
  return {row.verdict.accuracy ? (*row.verdict.accuracy).*kMember : ""};
}

Cell row_status(const Row& row) { return status_cell(row.verdict.status); }
Cell reason_cell(const Row& row) { return {row.verdict.reason}; }
Cell notes_cell(const Row& row) { return {joined(row.verdict.notes, "; ")}; }

constexpr std::array kSavedColumns = std::to_array<SavedColumn>({
    {"id", text_cell<&Row::id>},
    {"kernel", text_cell<&Row::kernel>},
    {"status", row_status},
    {"match", match_cell},
    {"arithmetic", accuracy_text<&Accuracy::arithmetic>},
    {"checked", accuracy_figure<&Accuracy::checked>},
    {"mismatches", accuracy_figure<&Accuracy::mismatches>},
    {"kernel_error", error_figure<&Accuracy::kernel_error>},
    {"quantization_error", error_figure<&Accuracy::quantization_error>},
    {"flushed_share", accuracy_figure<&Accuracy::flushed_share>},
    {"saturated_share", accuracy_figure<&Accuracy::saturated_share>},
    {"time_alone_us", time_figure<alone, &TimeUs::median>, Place::csv_end, alone},
    {"time_alone_low_us", time_figure<alone, &TimeUs::low>, Place::csv_end, alone},
    {"time_alone_high_us", time_figure<alone, &TimeUs::high>, Place::csv_end, alone},
    {"time_us", time_figure<chained, &TimeUs::median>},
    {"time_low_us", time_figure<chained, &TimeUs::low>},
    {"time_high_us", time_figure<chained, &TimeUs::high>},
    {"tflops", row_figure<&Row::tflops>},
    {"gbps", row_figure<&Row::gbps>},
    {"roofline_share", row_figure<&Row::roofline_share>},
    {"energy_uj", row_figure<&Row::energy_uj>, Place::csv_end},
    {"speedup_alone", saved_speedup<alone>, Place::csv_end, alone},
    {"speedup_alone_low", row_figure<&Row::speedup_alone_low>, Place::csv_end},
    {"speedup_alone_high", row_figure<&Row::speedup_alone_high>, Place::csv_end},
    {"speedup", saved_speedup<chained>},
    {"speedup_low", row_figure<&Row::speedup_low>},
    {"speedup_high", row_figure<&Row::speedup_high>},
    {"sm_clock_mhz", row_figure<&Row::sm_clock_mhz>},
    {"cache_resident", timed_flag<&Row::cache_resident>},
    {"steady", timed_flag<&Row::steady>, Place::csv_end},
    {"disturbed", timed_flag<&Row::disturbed>, Place::csv_end},
    {"variant_alone", text_cell<&Row::variant_alone>, Place::csv_end, alone},
    {"variant", text_cell<&Row::variant>},
    {"cause", accuracy_text<&Accuracy::cause>, Place::csv_end},
    {"sampled", [](const Row& row) { return row.verdict.accuracy ? flag_cell(row.verdict.sampled) : Cell{}; },
     Place::csv_end},
    {"reason", reason_cell},
    {"notes", notes_cell},
});

Cell shown_speedup(const Row& row, const Speedups& speedups) {
  if (!speedups.is_compared(row)) return {};
  Cell cell = speedup_cell(speedups.alone(row)->median);
  if (row.disturbed) cell.tone = Tone::muted;
  return cell;
}

Cell variant_cell(const Row& row, bool both_ways) {
  const std::string& variant = leading_variant(row);
  return {both_ways && variant != row.variant ? fmt::format("{}; chained: {}", variant, row.variant)
                                              : variant};
}

// They refer to `speedups`.
std::vector<ReadColumn> read_columns(const Speedups& speedups, bool both_ways) {
  const auto rate = [](std::optional<double> Row::*member) {
    return [member](const Row& row) { return rate_cell(leading_rate(row, member)); };
  };
  return {
      {"id", "case", kShown, text_cell<&Row::id>},
      {"kernel", "kernel", kShown, text_cell<&Row::kernel>},
      {"status", "status", kShown, row_status},
      {"", "timing", kText | kPage,
       [](const Row& row) {
         return Cell{row.disturbed ? "disturbed" : "", std::nullopt, Tone::warning};
       }},
      {"match", "match", kShown, match_cell},
      {"kernel_error", "error", kShown, error_figure<&Accuracy::kernel_error>},
      {"quantization_error", "quant", kShown, error_figure<&Accuracy::quantization_error>},
      {both_ways ? "time_alone_us" : "time_us", both_ways ? "µs alone" : "µs", kShown,
       [](const Row& row) { return time_cell(leading_us(row)); }},
      {"speedup", "speedup", kShown, [&](const Row& row) { return shown_speedup(row, speedups); }},
      {"versus", "over", kShown,
       [&](const Row& row) {
         return Cell{speedups.is_mixed() && speedups.is_compared(row) ? speedups.name(row) : ""};
       }},
      {"tflops", "TFLOPS", kShown, rate(&Row::tflops)},
      {"gbps", "GB/s", kShown, rate(&Row::gbps)},
      {"roofline_share", "roof", kShown,
       [](const Row& row) { return share_cell(leading_rate(row, &Row::roofline_share), 0); }},
      {"time_us", "µs chained", kShown,
       [=](const Row& row) { return both_ways ? muted(time_cell(chained_us(row))) : Cell{}; }},
      {"energy_uj", "µJ", kShown, row_figure<&Row::energy_uj, rate_cell>},
      {"sm_clock_mhz", "MHz", kPage | kJunit, row_figure<&Row::sm_clock_mhz>},
      {"variant", "variant", kPage | kJunit, [=](const Row& row) { return variant_cell(row, both_ways); }},
      {"cause", "cause", kPage | kJunit, accuracy_text<&Accuracy::cause>},
      {"reason", "", kJunit, reason_cell},
      {"notes", "", kJunit, notes_cell},
  };
}

void add_column(doc::Table& table, std::string title, const std::vector<Row>& rows,
                const std::function<Cell(const Row&)>& cell) {
  table.columns.push_back(std::move(title));
  for (std::size_t index = 0; index < rows.size(); ++index) table.rows[index].push_back(cell(rows[index]));
}

Cell no_cell(const Row& /*row*/) { return {}; }

void add_saved_columns(doc::Table& table, const Report& report, Place place) {
  const auto has_alone = [](const Row& row) { return row.time_alone_us.has_value(); };
  const bool any_alone = std::any_of(report.rows.begin(), report.rows.end(), has_alone);
  for (const SavedColumn& column : kSavedColumns) {
    const bool empty = column.way == Launching::alone && !any_alone;
    if (column.place == place) add_column(table, column.key, report.rows, empty ? no_cell : column.cell);
  }
}

// The speedup that the other formats show.
void add_versus_columns(doc::Table& table, const Report& report, const Speedups& speedups) {
  table.columns.insert(table.columns.end(),
                       {"versus", "versus_speedup", "versus_speedup_low", "versus_speedup_high"});
  for (std::size_t index = 0; index < report.rows.size(); ++index) {
    const Row& row = report.rows[index];
    std::vector<Cell>& cells = table.rows[index];
    if (const std::optional<MedianEstimate> speedup = speedups.alone(row))
      cells.insert(cells.end(), {{speedups.versus(row)->kernel},
                                 number(speedup->median),
                                 number(speedup->low),
                                 number(speedup->high)});
    cells.resize(table.columns.size());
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

std::string figures_of(const Row& row, const std::vector<ReadColumn>& columns) {
  std::vector<std::string> figures;
  if (row.disturbed) figures.emplace_back("disturbed");
  for (const ReadColumn& column : columns) {
    if ((column.formats & kJunit) == 0) continue;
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

Cell marked(Cell figure, bool sampled) {
  if (figure.value) figure.text.insert(0, sample_mark(sampled));
  return figure;
}

Cell muted(Cell cell) {
  cell.tone = Tone::muted;
  return cell;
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
  const Speedups speedups(report);
  doc::Table table{.rows = std::vector<std::vector<Cell>>(report.rows.size()), .main = true};
  doc::List footnotes;
  if (format == OutputFormat::csv) {
    add_saved_columns(table, report, Place::usual);
    add_case_columns(table, report.rows);
    add_saved_columns(table, report, Place::csv_end);
    add_versus_columns(table, report, speedups);
  } else {
    for (const ReadColumn& column : read_columns(speedups, timed_both_ways(report))) {
      if ((column.formats & (format == OutputFormat::html ? kPage : kText)) != 0)
        add_column(table, column.title, report.rows, column.cell);
    }
    footnotes = add_footnotes(table, report.rows);
  }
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
  const Speedups speedups(report);
  const std::vector<ReadColumn> columns = read_columns(speedups, timed_both_ways(report));
  if (report.disturbed()) tests.push_back({"run", "undisturbed", Status::skip, kDisturbedRun});
  bool shows_trouble = false;
  for (const Row& row : report.rows) {
    shows_trouble |= is_problem(row);
    tests.push_back({row.kernel, row.id, row.verdict.status, row.verdict.reason, figures_of(row, columns)});
  }
  const RunRuling run = rule_on_run(report, false);
  if (run.ruling != Ruling::passed && !shows_trouble)
    tests.push_back({"run", "finished", Status::error, run.reason});
  return tests;
}

}  // namespace fp8bench
