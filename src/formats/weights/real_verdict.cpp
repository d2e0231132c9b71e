#include "formats/weights/real_verdict.hpp"

#include <fmt/format.h>

#include "base/core/names.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {

namespace {

void refuse_destroyed(Verdict& verdict, const Case& spec) {
  Accuracy& accuracy = *verdict.accuracy;
  if (accuracy.non_finite == 0) return;
  accuracy.quantization_error = accuracy.flushed_share = accuracy.saturated_share = std::nullopt;
  if (accuracy.non_finite >= accuracy.checked) accuracy.kernel_error.reset();
  const std::string loss =
      fmt::format("{} of {} values of the result are NaN or infinite", accuracy.non_finite, accuracy.checked);
  const std::string cause = fmt::format(
      "destroyed, so it has no quantization error: {}. The data hold NaN or infinity or overflow {}, and one "
      "infinity ruins all that shares its scale",
      loss, name_of(spec.dtype));
  verdict.notes.push_back(cause);
  if (spec.tolerance && spec.tolerance->against == Against::input)
    fail(verdict, "no tolerance against `input` is met: " + loss);
  leave_undecided(verdict, "destroyed: " + loss);
}

}  // namespace

bool misscales_generated_x(const Case& spec) {
  return spec.weights && spec.weights->has_input_scale && spec.n > 0 && !spec.activations &&
         spec.scale_source == ScaleSource::calibrated;
}

void qualify_for_real_data(Verdict& verdict, const Case& spec) {
  // A wrong kernel's NaNs are not the data's.
  if (!spec.weights || !verdict.accuracy || verdict.accuracy->match == Match::none) return;
  refuse_destroyed(verdict, spec);
  if (!misscales_generated_x(spec)) return;
  verdict.accuracy->quantization_error.reset();
  verdict.notes.emplace_back(
      "it has no quantization error: x is generated, but has the checkpoint's input_scale, which was made "
      "for real activations; give --activations");
}

}  // namespace fp8bench
