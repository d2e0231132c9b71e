#include "commands/advise/present.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text/text.hpp"
#include "commands/advise/findings.hpp"
#include "commands/advise/json.hpp"
#include "report/render/columns.hpp"
#include "report/render/legend.hpp"

namespace fp8bench::advise {
namespace {

using doc::Cell;
using doc::Tone;

struct TimeColumn {
  std::optional<double> LayerTime::*timer;
  const char* key;
  const char* title;
  const char* series;
};

constexpr std::array kTimeColumns = std::to_array<TimeColumn>({
    {&LayerTime::alone_us, "alone", "ms alone", "fp8bench alone"},
    {&LayerTime::chained_us, "chained", "chained", "fp8bench chained"},
    {&LayerTime::cublaslt_us, "cublaslt", "cuBLASLt", "cuBLASLt"},
});

bool any_line(const Advice& advice, const std::function<bool(const Line&)>& test) {
  return std::any_of(advice.lines.begin(), advice.lines.end(), test);
}

std::vector<Cell> error_cells(const std::optional<Errors>& errors) {
  if (!errors) return std::vector<Cell>(4);
  const auto cell = [&](double error) {
    return Cell{error_text(error, errors->sampled), error, std::isfinite(error) ? Tone::plain : Tone::bad};
  };
  return {cell(errors->median),
          cell(errors->p99),
          cell(errors->worst.front().p99),
          {errors->worst.front().layer}};
}

doc::Table table_of(const Advice& advice, bool is_csv) {
  doc::Table table{.columns = {"tokens", "mode"}, .main = true};
  for (const TimeColumn& column : kTimeColumns)
    table.columns.push_back(is_csv ? fmt::format("{}_ms", column.key) : column.title);
  const std::vector<std::string> titles =
      is_csv ? std::vector<std::string>{"error_median", "error_p99", "worst_p99",
                                        "worst_layer",  "sampled",   "data"}
             : std::vector<std::string>{"error", "p99", "worst p99", "worst layer"};
  table.columns.insert(table.columns.end(), titles.begin(), titles.end());
  for (const Line& line : advice.lines) {
    std::vector<Cell> cells{doc::number(static_cast<double>(line.tokens)), {std::string(name_of(line.mode))}};
    for (const TimeColumn& column : kTimeColumns) cells.push_back(doc::number(line.pass_ms(column.timer), 3));
    for (Cell& cell : error_cells(line.errors)) cells.push_back(std::move(cell));
    if (line.mode == Mode::bf16) cells[cells.size() - 4] = cells[cells.size() - 3] = error_cell(0);
    if (advice.values == Values::generated)
      cells[cells.size() - 2] = cells.back() = {};  // all layers are alike
    if (is_csv)
      cells.insert(cells.end(),
                   {flag_cell(line.errors && line.errors->sampled), {std::string(name_of(advice.values))}});
    table.rows.push_back(std::move(cells));
  }
  return table;
}

// How to read the table.
doc::List legend_of(const Advice& advice) {
  std::vector<std::string> items;
  if (advice.timing) {
    items.push_back(fmt::format(
        "Times are one GPU's, for a pass through the linear layers with their quantizers, on generated "
        "values. MLPs and experts are whole layers. Attention itself, routers, the output head and "
        "communication are left out. {} A model gains from that only where the neighbouring kernels are ours "
        "too. cuBLASLt's chains use our small kernels; bf16 is its GEMMs alone, which flatters it.",
        kLaunchingLegend));
  } else {
    items.emplace_back("Nothing was timed: that takes a GPU and a model's config.");
  }
  const char* data = advice.values == Values::real           ? "real"
                     : advice.values == Values::real_weights ? "partly synthetic"
                                                             : "synthetic";
  items.push_back(
      fmt::format("An error is what quantizing changes in one token's output of one layer, relative to bf16, "
                  "on {} data: the median and 99th percentile over all layers{}.",
                  data, advice.values == Values::generated ? "" : ", then the worst layer's"));
  if (any_line(advice, [](const Line& line) { return line.mode == Mode::calibrated && line.errors; })) {
    items.push_back(
        fmt::format("A static scale is {}calibrated on the tokens that are judged, which is its best case.",
                    advice.fp8_weights ? "the checkpoint's own, or else " : ""));
  }
  if (advice.captured_tokens > 0 && advice.captured_tokens < advice.lines.back().tokens) {
    items.push_back(fmt::format("The activations have {}, so a longer pass is judged as one of that many.",
                                counted(advice.captured_tokens, "token")));
  }
  if (any_line(advice, [](const Line& line) { return line.errors && line.errors->sampled; }))
    items.emplace_back("~ marks a figure from a sample; `--sample false` takes every token and channel.");
  doc::List list;
  for (std::string& item : items) list.items.push_back({std::move(item), Tone::muted});
  return list;
}

// The modes side by side, at one token count.
class ModePlot {
 public:
  ModePlot(const Advice& advice, int64_t tokens, const std::string& title, const std::string& unit)
      : plot_{.title = fmt::format("{}, {}", title, counted(tokens, "token")), .y = {unit}} {
    for (const Line& line : advice.lines) {
      if (line.tokens != tokens) continue;
      lines_.push_back(&line);
      plot_.categories.emplace_back(name_of(line.mode));
    }
  }

  // A series stands `shift` aside of its modes, so that equal figures do not hide each other.
  void add(const std::string& name, double shift,
           const std::function<std::optional<double>(const Line&)>& figure) {
    doc::Series series{.name = name, .mark = doc::Mark::dots};
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      if (const std::optional<double> y = figure(*lines_[at]); y && std::isfinite(*y))
        series.points.push_back({static_cast<double>(at) + shift, *y});
    }
    if (!series.points.empty()) plot_.series.push_back(std::move(series));
  }

  void join(doc::Chart& chart) && {
    if (!plot_.series.empty()) chart.panels.emplace_back(std::move(plot_));
  }

 private:
  doc::Plot plot_;
  std::vector<const Line*> lines_;
};

doc::Chart chart_of(const Advice& advice) {
  constexpr double kShift = 0.12;
  doc::Chart chart{.name = "advice", .title = "Time and error by mode"};
  const bool has_experts = advice.has_routed_experts();
  if (has_experts) chart.caption = "cuBLASLt is told each expert's rows in advance, so it is left out. ";
  for (const int64_t tokens : advice.token_counts()) {
    ModePlot times(advice, tokens, "A forward pass", "ms");
    double shift = -kShift;
    for (const TimeColumn& column : kTimeColumns) {
      if (has_experts && column.timer == &LayerTime::cublaslt_us) continue;
      times.add(column.series, std::exchange(shift, shift + kShift),
                [&](const Line& line) { return line.pass_ms(column.timer); });
    }
    std::move(times).join(chart);
  }
  ModePlot errors(advice, advice.lines.back().tokens, "Error per token", "%");
  const auto percent = [](double (*figure)(const Errors&)) {
    return [figure](const Line& line) {
      return line.errors ? std::optional(100 * figure(*line.errors)) : std::nullopt;
    };
  };
  errors.add("median", -kShift, percent([](const Errors& each) { return each.median; }));
  errors.add("99th percentile", 0, percent([](const Errors& each) { return each.p99; }));
  errors.add("the worst layer's", kShift, percent([](const Errors& each) { return each.worst.front().p99; }));
  std::move(errors).join(chart);
  const bool sampled = any_line(advice, [](const Line& line) { return line.errors && line.errors->sampled; });
  chart.caption += fmt::format("Errors are {}on {} data.", sampled ? "sampled, " : "",
                               advice.values == Values::real ? "real" : "synthetic");
  return chart;
}

doc::Document document_of(const Advice& advice, OutputFormat format) {
  doc::Document document{.title = "fp8bench advise", .duration_s = advice.duration_s};
  if (!advice.model.empty()) document.title += ": " + advice.model;
  if (advice.tp > 1) document.title += fmt::format(", tp {}", advice.tp);
  if (advice.ep > 1) document.title += fmt::format(", ep {}", advice.ep);
  document.title += " on " + advice.device.name;
  std::vector<doc::Block>& blocks = document.blocks;
  if (format != OutputFormat::terminal)
    blocks.emplace_back(method_of({.kind = kAdviceKind,
                                   .started = advice.started,
                                   .tool = advice.tool,
                                   .device = advice.device,
                                   .timing = advice.timing}));
  blocks.emplace_back(table_of(advice, format == OutputFormat::csv));
  doc::List remarks = legend_of(advice);
  for (const std::string& note : advice.notes) remarks.items.push_back({"Note: " + note, Tone::muted});
  for (const std::string& problem : advice.problems)
    remarks.items.push_back({problem, advice.ruling == Ruling::failed ? Tone::bad : Tone::warning});
  blocks.emplace_back(std::move(remarks));
  blocks.insert(blocks.end(), {chart_of(advice), doc::Heading{"What the figures support"}});
  const std::vector<std::string> found = findings(advice);
  doc::List list;
  for (std::size_t at = 0; at + 1 < found.size(); ++at) list.items.push_back({found[at]});
  blocks.emplace_back(std::move(list));
  blocks.emplace_back(doc::Paragraph{found.back()});
  const Status status = advice.ruling == Ruling::passed   ? Status::pass
                        : advice.ruling == Ruling::failed ? Status::fail
                                                          : Status::error;
  document.tests.push_back(
      {"advise", document.title, status, joined(advice.problems, "\n"), joined(found, "\n")});
  return document;
}

}  // namespace

Presentation present_advice(const Advice& advice) {
  return {[&advice] { return advice_to_json(advice); },
          [&advice](OutputFormat format) { return document_of(advice, format); }};
}

}  // namespace fp8bench::advise
