#include "report/trend/json.hpp"

#include "report/record/json_fields.hpp"

namespace fp8bench {

void fields(Either<NamedReport> auto& it, auto& field) {
  field("path", it.path).if_set("started", it.report.started).if_set("commit", it.report.commit());
  field.if_set("labels", it.report.labels);
}

void fields(Either<Movement> auto& it, auto& field) {
  field("kind", it.kind)("first", it.first)("last", it.last)("time_ratio", it.time_ratio);
}

void fields(Either<Course> auto& it, auto& field) {
  field("id", it.id)("kernel", it.kernel)("device", it.device).if_set("launching", it.launching);
  field("verdict", it.change)("reason", it.reason)("noise", it.noise);
  field("reference_us", it.reference_us)("current_us", it.current_us)("time_ratio", it.time_ratio);
  field("machine_ratio", it.machine_ratio)("began", it.began)("movements", it.movements);
}

std::string trend_to_json(const Trend& trend, const History& history) {
  FieldWriter field = begin_file(kTrendKind);
  field("ruling", trend.ruling)("reason", trend.reason)("notes", trend.notes);
  field("max_slowdown", trend.options.max_slowdown)("force", trend.options.force);
  field("accepted", trend.options.accepted);
  field.add("reports", json_lines(history)).add("courses", json_lines(trend.courses));
  return json_text(field.json, 2);
}

}  // namespace fp8bench
