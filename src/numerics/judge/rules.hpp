// The limits and bounds that facts are held to. These are pure functions.
#pragma once

#include <optional>
#include <string>

#include "base/core/case.hpp"
#include "base/core/verdict.hpp"
#include "numerics/backend/facts.hpp"
#include "numerics/model/tensor_core.hpp"

namespace fp8bench {

// Keeps the first failure's reason.
void fail(Verdict& verdict, const std::string& reason);
// For what can be neither passed nor failed. A failure takes precedence.
void leave_undecided(Verdict& verdict, const std::string& reason);
// For a result that the GPU's own survey passed and the host's sample did not.
void fail_by_host_sample(Verdict& verdict, const Facts& sample);
// Fails a result whose match is looser than required, for the reason that `misses` describe.
void fail_match(Verdict& verdict, Match required, const std::string& misses);

// The norm of the errors over the norm of the expected values. 0/0 is 0.
double relative_error(const Facts& facts);
// The same, or nothing where every element is NaN or infinite.
std::optional<double> finite_error(const Facts& facts);
// For a result against the exact product. Sums that cancel do not inflate it.
double kernel_error(const Facts& facts);
double default_kernel_error_limit(const Facts& facts);

// Applies the default limit to a `precise` result unless a tolerance replaces it, and warns of a `fast` one.
void judge_kernel_error(Verdict& verdict, const Facts& facts, Accumulate accumulate, bool has_tolerance);

// For a result that is right only with `fast` sums, which nobody claimed. It is undecided where they `cost`
// enough for that to be a fault in a kernel that is meant to be precise.
void require_claim_of_fast_sums(Verdict& verdict, double cost);

ElementLimit element_limit(const Tolerance& tolerance);
void judge_relative_tolerance(Verdict& verdict, const Tolerance& tolerance, double error);
void fail_element_tolerance(Verdict& verdict, const Tolerance& tolerance, const std::string& misses);

// The half-width of the bound, in spreads, given the model's own deviations from the exact product.
double bound_in_spreads(const Facts& model, const Arithmetic& arithmetic, int64_t k);
// Whether a result's whole error is a small multiple of the `fast` model's own. Both are against the exact
// product. The bound on each element alone is too wide for that: it allows for the worst element everywhere.
bool errs_like_model(const Facts& result, const Facts& model, const TensorCore& core);
// The half-width, in magnitudes, for wide operands whose products are summed in fp32.
double wide_bound_in_magnitudes(int64_t k);
// Records the width of the bound that a result met, and says so if it is weak.
void note_bound_width(Verdict& verdict, const Facts& facts);

inline constexpr double kGainDeviations = 4;
inline constexpr double kGainFloor = 0.003;  // what roundings to a wide type can add, without averaging out

// Returns why the gain is wrong, or else records the width of the bound on it.
std::string judge_gain(Verdict& verdict, const GainEstimate& gain);
// Of one kernel's results on independent inputs.
GainEstimate pooled(const std::vector<GainEstimate>& estimates);

// From the facts of a round trip.
void note_lost_values(Accuracy& accuracy, const Facts& round_trip);

}  // namespace fp8bench
