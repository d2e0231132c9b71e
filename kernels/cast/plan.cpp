#include "kernels/cast/plan.hpp"

#include "kernels/quantize/plan.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace {

std::string_view refusal_of(const CastProblem& problem, const DeviceLimits& device) {
  for (const QuantizeProblem& copy : {problem.plain, problem.of_turned()}) {
    if (const std::string_view refusal = quantize_problem_refusal(copy, device); !refusal.empty())
      return refusal;
  }
  const Operand &plain = problem.plain.fp8, &turned = problem.turned;
  if (turned.extent() != Extent{plain.columns, plain.rows})
    return "the second copy is not of the transpose's size";
  if (turned.type != plain.type || turned.scaling != plain.scaling || turned.scale_type != plain.scale_type)
    return "both copies must have the same format and kind of scales";
  if (plain.scaling.is_column()) return "it takes no column scales";
  const Extent squares = cast::squares_of(plain);
  return grid_refusal(squares.rows * squares.columns);
}

}  // namespace

std::vector<Offer<QuantizeVariant>> cast_offers(const CastProblem& problem, const DeviceLimits& device) {
  return {{{"transposing", quantizer::amax_table_bytes(cast::amax_slots(problem))},
           std::string(refusal_of(problem, device))}};
}

}  // namespace fp8bench
