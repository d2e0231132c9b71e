// Plans from short texts.
#pragma once

#include <string>
#include <vector>

#include "base/core/errors.hpp"
#include "config/plan.hpp"

namespace fp8bench::test {

using Ids = std::vector<std::string>;
using Flags = decltype(PlanRequest::flags);

inline Plan plan_of(const std::string& text, const Flags& flags = {}) {
  return parse_plan(text, {.config = "c.json", .flags = flags});
}

inline Ids ids_of(const Plan& plan) {
  Ids ids;
  for (const Case& spec : plan.cases) ids.push_back(spec.id);
  return ids;
}

// The message of the InputError, or "accepted".
inline std::string refusal_of(const std::string& text, const Flags& flags = {}) {
  try {
    plan_of(text, flags);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

// A config of one 1x2x3 GEMM, or one 1x3 quantization, with more members.
inline std::string gemm_with(const std::string& members) { return R"({"m":1,"n":2,"k":3,)" + members + "}"; }
inline std::string quantize_with(const std::string& members) {
  return R"({"op":"quantize","m":1,"k":3,)" + members + "}";
}

}  // namespace fp8bench::test
