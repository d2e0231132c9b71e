#include "numerics/judge/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "numerics/backend/jobs.hpp"
#include "numerics/judge/expectations.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {

GemmInputs without_out_factor(Backend& backend, GemmInputs inputs, std::vector<Memory>& memory) {
  if (inputs.out_factor == 1) return inputs;
  const OwnedMatrix factor = allocate_matrix(backend, Element::fp32, 1, 1);
  backend.copy(factor.memory.get(), &inputs.out_factor, sizeof inputs.out_factor);
  inputs.out_factor = 1;
  const auto multiply = [&](Matrix& matrix) {
    const OwnedMatrix product = allocate_matrix(backend, Element::fp32, matrix.rows, matrix.columns);
    dequantize(backend, {matrix, factor.view}, product.view);
    memory.push_back(product.memory);
    matrix = product.view;
  };
  memory.push_back(factor.memory);
  multiply(inputs.x.scales);
  for (std::optional<Matrix>* part : {&inputs.bias, &inputs.c}) {
    if (*part) multiply(**part);
  }
  return inputs;
}

float calibrated_out_scale(Backend& backend, const GemmInputs& inputs, Element format) {
  constexpr int64_t kSide = 16;
  constexpr float kHeadroom = 2.5F;
  GemmSample sample(backend, inputs, Lattice::over(inputs.x.values.rows, kSide),
                    Lattice::over(inputs.w.values.rows, kSide));
  const Extent extent = sample.expectations().extent();
  std::vector<double> sums(extent.rows * extent.columns);
  host_backend().run(
      {ExactProduct{sample.expectations().factors(), {0, 0, extent.rows, extent.columns}, sums.data()}});
  double amax = 0;
  for (const double sum : sums) amax = std::isfinite(sum) ? std::max(amax, std::abs(sum)) : amax;
  const auto scale = static_cast<float>(std::min(kHeadroom * amax / largest_of(format), 0x1p100));
  return scale > 0x1p-100F ? scale : 1;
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
