// `plan`: validates a config and lists its cases.
#include <memory>

#include "base/core/names.hpp"
#include "base/json/fields.hpp"
#include "base/os/messages.hpp"
#include "base/text/text.hpp"
#include "bench/contenders/contenders.hpp"
#include "commands/cli/commands.hpp"
#include "commands/cli/output.hpp"
#include "commands/cli/sweep_flags.hpp"
#include "config/describe.hpp"
#include "config/schema.hpp"
#include "config/spelling.hpp"
#include "ops/operation.hpp"

namespace fp8bench {

void fields(Either<Tolerance> auto& it, auto& field) {
  field("relative", it.relative)("atol", it.atol)("rtol", it.rtol)("against", it.against);
}

namespace {

struct PlanOptions {
  PlanRequest request;
  Output output;
  bool schema = false;
};

std::string plan_json(const Plan& plan) {
  Json cases = Json::array();
  for (const Case& spec : plan.cases) {
    FieldWriter field;
    field("id", spec.id)("case", describe(spec))("kernels", spec.kernels)("tolerance", spec.tolerance);
    cases.push_back(json_line(field.json));
  }
  FieldWriter field;
  field("name", plan.name)("config_digest", plan.digest)("notes", plan.notes).add("cases", std::move(cases));
  return json_text(field.json, 2);
}

doc::Cell count_cell(bool applies, int64_t count) {
  return applies ? doc::number(static_cast<double>(count)) : doc::Cell{};
}

doc::Document plan_document(const Plan& plan) {
  doc::Table table{.columns = {"id", "M", "N", "K", "per pass", "kernels"}, .main = true};
  for (const Case& spec : plan.cases) {
    table.rows.push_back({{spec.id},
                          count_cell(true, spec.m),
                          count_cell(operation_named(spec.op).takes("n"), spec.n),
                          count_cell(true, spec.k),
                          count_cell(spec.layer.has_value(), spec.layer ? spec.layer->count : 0),
                          {plan.on_cpu ? "model" : joined(spec.kernels)}});
  }
  doc::Document document{.title = plan.name.empty() ? "Plan" : "Plan: " + plan.name};
  document.blocks.emplace_back(std::move(table));
  document.blocks.emplace_back(doc::Paragraph{counted(plan.cases.size(), "case")});
  return document;
}

int write_schema(Output output) {
  output.allow_only_json("--schema");
  output.validate("schema");
  return exit_code_of(Ruling::passed, output.write({.json = config_schema}));
}

int run_plan(const PlanOptions& options) {
  if (options.schema) return write_schema(options.output);
  const Plan plan = load_plan(options.request);
  for (const std::string& kernel : kernels_named_in(plan)) {
    if (!kernel.starts_with("plugin:")) require_known_kernels({kernel});
  }
  options.output.validate("plan", plan.inputs);
  const bool written = options.output.write(
      {[&] { return plan_json(plan); }, [&](OutputFormat /*format*/) { return plan_document(plan); }});
  for (const std::string& note : plan.notes) tell_user("note: " + note);
  return exit_code_of(Ruling::passed, written);
}

}  // namespace

Command plan_command() {
  const auto options = std::make_shared<PlanOptions>();
  Command command{.name = "plan",
                  .summary = "Validate a config and list its cases; needs no GPU",
                  .examples =
                      "Examples:\n"
                      "  fp8bench plan decode --filter '*/block/*'\n"
                      "  fp8bench plan --m 1:128:x2 --nk 4096x7168 --granularity row,block\n"
                      "  fp8bench plan --model deepseek-v3 --tp 8 --m 1,4096 --json",
                  .run = [options] { return run_plan(*options); }};
  add_sweep_arguments(command, options->request);
  options->output.add_arguments(command.arguments);
  command.arguments.push_back({"--schema", &options->schema, "Print the JSON Schema of configs instead"});
  return command;
}

}  // namespace fp8bench
