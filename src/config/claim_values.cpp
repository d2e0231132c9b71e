#include "config/claim_values.hpp"

#include <fmt/format.h>

#include <array>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"
#include "ops/operation.hpp"

namespace fp8bench::config {

void claim_op(Claim& claim, Text text, Text where) {
  const std::vector<std::string> names = operation_names();
  claim.op = names[parse_name(text, names, where)];
}

void claim_transposed(Claim& claim, Text text, Text where) {
  const std::vector<std::string> names{"w", "x_scale", "w_scale", "scale", "x", "input", "scale_t", "none"};
  claim.transposed.emplace();
  for (const Text name : split(text, ",")) claim.transposed->insert(names[parse_name(name, names, where)]);
  claim.transposed->erase("none");
}

void claim_ignored(Claim& claim, Text text, Text /*where*/) {
  for (const Text name : split(text, ",")) claim.ignored.emplace(name);
  claim.ignored.erase("");
}

void claim_tolerance(Claim& claim, Text text, Text where) {
  const std::vector<std::string> names{"relative", "atol", "rtol", "against"};
  Tolerance& tolerance = claim.tolerance.emplace();
  const std::array limits{&tolerance.relative, &tolerance.atol, &tolerance.rtol};
  for (const Text part : split(text, ",")) {
    const std::size_t equals = part.find('=');
    const std::size_t index = equals == Text::npos ? 0 : parse_name(part.substr(0, equals), names, where);
    if (index < limits.size()) {
      *limits[index] = parse_number(part.substr(equals + 1), where);
    } else {
      claim.against = parse_choice<Against>(part.substr(equals + 1), where);
    }
  }
  if (!tolerance.has_limit()) throw InputError(fmt::format("{}: it needs relative, atol or rtol", where));
}

ClaimText tolerance_text(const Claim& claim) {
  if (claim.required != Match::none || !claim.tolerance || !claim.tolerance->has_limit()) return {};
  const Tolerance& tolerance = *claim.tolerance;
  std::vector<std::string> parts;
  for (const auto& [name, limit] :
       {std::pair("relative", tolerance.relative), {"atol", tolerance.atol}, {"rtol", tolerance.rtol}}) {
    if (limit) parts.push_back(fmt::format("{}={}", name, *limit));
  }
  return fmt::format("{},against={}", joined(parts, ","), name_of(tolerance.against));
}

void claim_instruction(Claim& claim, std::string_view text, std::string_view where) {
  const auto instruction = parse_choice<Instruction>(text, where);
  if (instruction != claim.core.instruction) claim.core = tensor_core_of(claim.core.sm, instruction);
}

void claim_tensor_core(Claim& claim, std::string_view text, std::string_view where) {
  const std::optional<TensorCore> core = with_probed_numbers(claim.core, text);
  if (!core) {
    throw InputError(fmt::format("{}: {} is not what `fp8bench probe` prints, such as {}", where,
                                 quoted_text(text), TensorCore().text()));
  }
  claim.core = *core;
}

std::optional<std::string> instruction_text(const Claim& claim) {
  if (claim.core.instruction == Instruction::native) return std::nullopt;
  return std::string(name_of(claim.core.instruction));
}

std::optional<std::string> tensor_core_text(const Claim& claim) {
  return claim.core.evidence == Evidence::probed ? std::optional(claim.core.text()) : std::nullopt;
}

}  // namespace fp8bench::config
