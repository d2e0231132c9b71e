#include "report/gate/json.hpp"

#include "report/record/json_fields.hpp"

namespace fp8bench {

void fields(Either<MeanChange> auto& it, auto& field) {
  field.or_default("verdict", it.change).or_default("reason", it.reason).or_default("rows", it.rows);
  field.or_default("time_ratio", it.time_ratio).or_default("limit", it.limit);
}

void fields(Either<RowChange> auto& it, auto& field) {
  field("id", it.id)("kernel", it.kernel)("verdict", it.change);
  field.or_default("reason", it.reason).or_default("gated", it.gated);
  field("baseline_us", it.baseline_us)("current_us", it.current_us)("time_ratio", it.time_ratio);
  field("machine_ratio", it.machine_ratio)("noise", it.noise);
  field("baseline_alone_us", it.baseline_alone_us)("current_alone_us", it.current_alone_us);
  field("time_alone_ratio", it.time_alone_ratio).or_default("also_slower", it.also_slower);
  field.or_default("blocking", it.blocking).or_default("disturbed", it.disturbed);
}

// All but the changes.
void fields(Either<Comparison> auto& it, auto& field) {
  field("ruling", it.ruling).or_default("reason", it.reason);
  field.or_default("baseline_commits", it.baseline_commits).or_default("differences", it.differences);
  field.or_default("notes", it.notes).or_default("max_slowdown", it.options.max_slowdown);
  field.or_default("force", it.options.force).or_default("strict", it.options.strict);
  field.if_set("allow_declined", it.options.allow_declined);
  field.if_set("versus", it.options.versus);
  field("geometric_mean_alone", it.mean_alone)("geometric_mean", it.mean);
  field.derived("comparable", it.differences.empty());
}

namespace {

Json with_comparison(FieldWriter field, const Comparison& comparison) {
  Json counts;
  for (const auto& [change, name] : names_of(Change{})) counts[name] = count_changes(comparison, change);
  fields(comparison, field);
  return std::move(field.add("counts", counts).add("changes", json_lines(comparison.changes)).json);
}

}  // namespace

std::string comparison_to_json(const Comparison& comparison) {
  return json_text(with_comparison(begin_file("compare"), comparison), 2);
}

std::string report_to_json(const Report& report, const Comparison& comparison) {
  return json_text(report_fields(report).add("comparison", with_comparison({}, comparison)).json, 2);
}

std::optional<Comparison> comparison_in(const SavedReport& saved) {
  if (saved.text.find("\"comparison\"") == std::string::npos) return std::nullopt;  // spares a second parse
  return naming(saved.path, [&] {
    std::vector<RowChange> changes;
    const auto take = [&](const Json& row) { read_json(row, "changes", changes.emplace_back()); };
    std::optional<Comparison> comparison;
    FieldReader(parse_json_taking(saved.text, {"comparison", "changes"}, take), "report")("comparison",
                                                                                          comparison);
    if (comparison) comparison->changes = std::move(changes);
    return comparison;
  });
}

}  // namespace fp8bench
