#include "weights/destroyed.hpp"

#include <fmt/format.h>

#include "core/names.hpp"
#include "reference/rules.hpp"

namespace fp8bench {

void note_destroyed(Verdict& verdict, const Case& spec) {
  // A wrong kernel's NaNs are not the data's.
  if (!spec.weights || !verdict.accuracy || verdict.accuracy->match == Match::none) return;
  Accuracy& accuracy = *verdict.accuracy;
  if (accuracy.non_finite == 0) return;
  accuracy.quantization_error = accuracy.flushed_share = accuracy.saturated_share = std::nullopt;
  if (accuracy.non_finite >= accuracy.checked) accuracy.kernel_error.reset();
  const std::string loss =
      fmt::format("{} of {} values of the result are NaN or infinite", accuracy.non_finite, accuracy.checked);
  verdict.notes.push_back(fmt::format(
      "destroyed, so it has no quantization error: {}. The data hold NaN or infinity or overflow {}, and one "
      "infinity ruins all that shares its scale",
      loss, name_of(spec.dtype)));
  if (spec.tolerance && spec.tolerance->against == Against::input)
    fail(verdict, "no tolerance against `input` is met: " + loss);
}

}  // namespace fp8bench
