#include "report/record/json.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/files.hpp"
#include "base/text/encoding.hpp"
#include "report/record/json_fields.hpp"
#include "report/record/row_index.hpp"
#include "report/record/speedups.hpp"
#include "report/record/standings.hpp"

namespace fp8bench {
namespace {

constexpr int kSchema = 1;
constexpr std::size_t kMaxReportBytes = std::size_t{1} << 30;  // three times that of the largest sweep

std::string checked_kind(std::string_view text) {
  const Json header = peek_json(text, {"schema", "kind"});
  FieldReader field(header, "report");
  std::optional<int> schema;
  field("schema", schema);
  if (!schema) throw InputError("not an fp8bench report: it has no \"schema\"");
  if (schema > kSchema) {
    throw InputError(
        fmt::format("its schema {} is newer than this program's {}; use a newer fp8bench", *schema, kSchema));
  }
  if (schema < 1) refuse_key("schema", "must be 1 or more");
  std::string kind;
  field("kind", kind);
  return kind;
}

Report read_report(std::string_view text) {
  Report report{.kind = checked_kind(text)};
  if (report.kind != "run" && report.kind != "check")
    refuse_key("kind", fmt::format("is \"{}\", but a report of `run` or `check` is needed", report.kind));
  const Json json = parse_json_taking(text, {"results"}, [&](const Json& row) {
    const std::size_t index = report.rows.size();
    naming(fmt::format("results[{}]", index), [&] { read_json(row, "results", report.rows.emplace_back()); });
  });
  FieldReader field(json, "report");
  fields(report, field);
  if (!field.find("results", true)->is_array()) refuse_key("results", "must be a list");
  if (const Row* row = RowIndex(report.rows).first_repeated())
    refuse_key("results", fmt::format("holds {} on {} twice", row->kernel, row->id));
  return report;
}

std::string report_text(const std::filesystem::path& path) {
  std::string text = read_file(path, kMaxReportBytes);
  // A report may be huge. Its first line shows another encoding, and the parser checks the rest.
  utf8_text(std::string_view(text).substr(0, text.find('\n')), path.string());
  return text;
}

FieldWriter& add_speedup(FieldWriter& field, const MedianEstimate& speedup) {
  return field("speedup", speedup.median)("speedup_low", speedup.low)("speedup_high", speedup.high);
}

// Null where there was no race.
Json standings_json(const Standings& standings) {
  if (standings.leads.empty()) return {};
  Json leads = Json::array();
  for (const Lead& lead : standings.leads) {
    FieldWriter field;
    add_speedup(field("rival", lead.rival), lead.speedup);
    leads.push_back(field("cases", lead.cases)("ahead", lead.ahead)("behind", lead.behind).json);
  }
  FieldWriter field;
  return field("leader", standings.leader)("decided", standings.is_decided()).add("leads", leads).json;
}

// A row's own speedup is always over the baseline, so one over another contender is written beside it.
Json results_json(const Report& report) {
  const Speedups speedups(report);
  Json lines = Json::array();
  for (const Row& row : report.rows) {
    Json line = json_of(row);
    const Row* other = speedups.versus(row);
    if (other != nullptr && (other->role != Row::Role::baseline || !report.versus.empty())) {
      FieldWriter field;
      line["versus"] = add_speedup(field("kernel", other->kernel), *speedups.alone(row)).json;
    }
    lines.push_back(json_line(line));
  }
  return lines;
}

}  // namespace

FieldWriter begin_file(std::string_view kind) {
  FieldWriter field;
  field("schema", kSchema)("kind", kind);
  return field;
}

FieldWriter report_fields(const Report& report) {
  FieldWriter field = begin_file(report.kind);
  fields(report, field);
  field.add("standings", standings_json(standings_of(report))).add("results", results_json(report));
  return field;
}

std::string report_to_json(const Report& report) { return json_text(report_fields(report).json, 2); }

Report report_from_json(std::string_view text, const std::string& source) {
  return naming(source, [&] { return read_report(text); });
}

Report load_report(const std::filesystem::path& path) { return report_from_json(report_text(path), path); }

SavedReport read_saved_report(const std::filesystem::path& path) {
  SavedReport saved{path, report_text(path)};
  saved.kind = naming(path, [&] { return checked_kind(saved.text); });
  return saved;
}

}  // namespace fp8bench
