#include "commands/advise/json.hpp"

#include <algorithm>
#include <cmath>

#include "commands/advise/findings.hpp"
#include "report/record/json_fields.hpp"

namespace fp8bench::advise {

void fields(Either<LayerTime> auto& it, auto& field) {
  field("layer", it.layer)("id", it.id)("count", it.count).if_set("routed", it.routed);
  field("alone_us", it.alone_us)("chained_us", it.chained_us)("cublaslt_us", it.cublaslt_us);
}

// An error that is not finite is left out.
void fields(Either<LayerError> auto& it, auto& field) {
  field("layer", it.layer).or_else("median", it.median, HUGE_VAL).or_else("p99", it.p99, HUGE_VAL);
}

void fields(Either<Errors> auto& it, auto& field) {
  field.or_else("median", it.median, HUGE_VAL).or_else("p99", it.p99, HUGE_VAL);
  field("sampled", it.sampled)("matrices", it.matrices)("worst", it.worst);
  field.require(!it.worst.empty(), "must name a worst layer");
}

void fields(Either<Line> auto& it, auto& field) {
  field("tokens", it.tokens)("mode", it.mode);
  field.derived("alone_ms", it.pass_ms(&LayerTime::alone_us));
  field.derived("chained_ms", it.pass_ms(&LayerTime::chained_us));
  field.derived("cublaslt_ms", it.pass_ms(&LayerTime::cublaslt_us));
  field("errors", it.errors)("layers", it.layers);
}

void fields(Either<Advice> auto& it, auto& field) {
  field("model", it.model)("tp", it.tp)("ep", it.ep)("started", it.started)("duration_s", it.duration_s);
  field("tool", it.tool)("device", it.device)("timing", it.timing);
  field("data", it.values)
      .if_set("captured_tokens", it.captured_tokens)
      .if_set("fp8_weights", it.fp8_weights);
  field("ruling", it.ruling)("problems", it.problems)("notes", it.notes)("lines", it.lines);
  field("findings", it.findings);
  const auto by_tokens = [](const Line& left, const Line& right) { return left.tokens < right.tokens; };
  field.require(!it.lines.empty() && std::is_sorted(it.lines.begin(), it.lines.end(), by_tokens),
                "must have lines, by rising tokens");
}

std::string advice_to_json(const Advice& advice) {
  Advice concluded = advice;
  concluded.findings = findings(advice);
  FieldWriter field = begin_file(kAdviceKind);
  fields(concluded, field);
  return json_text(field.json, 2);
}

Advice advice_from_json(std::string_view text, const std::string& source) {
  return from_json_text<Advice>(text, source);
}

}  // namespace fp8bench::advise
