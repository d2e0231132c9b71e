#include "numerics/judge/training.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {

GemmInputs in_units_of_output(Backend& backend, GemmInputs inputs, float out_scale,
                              std::vector<Memory>& memory) {
  const OwnedMatrix factor = allocate_matrix(backend, Element::fp32, 1, 1);
  const float reciprocal = 1 / out_scale;
  backend.copy(factor.memory.get(), &reciprocal, sizeof reciprocal);
  const auto divide = [&](Matrix& matrix) {
    const OwnedMatrix quotient = allocate_matrix(backend, Element::fp32, matrix.rows, matrix.columns);
    dequantize(backend, {matrix, factor.view}, quotient.view);
    memory.push_back(quotient.memory);
    matrix = quotient.view;
  };
  memory.push_back(factor.memory);
  divide(inputs.x.scales);
  for (std::optional<Matrix>* part : {&inputs.bias, &inputs.c, &inputs.wide_x}) {
    if (*part) divide(**part);
  }
  return inputs;
}

void add_second_copy(Verdict& verdict, const Verdict& second) {
  constexpr const char* kWhere = "in the transposed copy: ";
  if (second.status != Status::pass) {
    verdict = second;
    verdict.reason.insert(0, kWhere);
    return;
  }
  Accuracy& both = verdict.accuracy.value();
  const Accuracy& other = second.accuracy.value();
  both.checked += other.checked;
  both.non_finite += other.non_finite;
  both.bound_width = std::max(both.bound_width, other.bound_width);
  if (other.arithmetic != both.arithmetic) both.arithmetic += ", and transposed " + other.arithmetic;
  both.match = std::max(both.match, other.match);
  for (const std::string& note : second.notes) verdict.notes.push_back(kWhere + note);
}

// Engines differ in whether a NaN among the inputs becomes the amax.
void judge_recorded_amax(Verdict& verdict, Backend& backend, const Matrix& input, const Matrix& recorded) {
  const auto amax_of = [&](AmaxKind kind) {
    return round_to(recorded.type, only_value(backend, find_amax(backend, input, kPerTensor, kind).view));
  };
  const float found = only_value(backend, recorded), right = amax_of(AmaxKind::usual);
  if (found == right || identical(found, amax_of(AmaxKind::keeps_nan))) return;
  verdict.accuracy.value().cause = "amax_not_recorded";
  fail(verdict, fmt::format("`amax` is {}, but the input's largest magnitude is {}", found, right));
}

}  // namespace fp8bench
