// What is decided about one result.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fp8bench {

enum class Status : std::uint8_t { pass, fail, skip, error };
// From the strictest to the loosest; docs/numerics.md defines them.
enum class Match : std::uint8_t { exact, rounding, bounded, none };

struct Accuracy {
  std::optional<Match> match;   // absent in a prediction
  std::string arithmetic;       // what matched or was modelled, such as "sm90-precise" or a recipe
  std::int64_t checked = 0;     // elements
  std::int64_t mismatches = 0;  // elements that fail the check
  std::int64_t non_finite = 0;  // elements left out of the norms
  std::optional<double> kernel_error;
  std::optional<double> quantization_error;
  std::optional<double> bound_width;      // `bounded`: the relative gain that the bound would just accept
  std::optional<double> flushed_share;    // of the quantized tensor's (in a GEMM, w's) non-zero values
  std::optional<double> saturated_share;  // of its values
  std::string cause;                      // the known fault that reproduces a wrong result, if one does
  bool of_whole_layer = false;            // `kernel_error` is against the exact layer with FP8 weights
};

// The factor, less 1, between a result and the right one, where noise leaves it uncertain.
struct GainEstimate {
  double value = 0;
  double deviation = 0;
  double shrinking = 0;  // that `fast` sums may cause
};

struct Verdict {
  Status status = Status::pass;
  std::string reason;              // for every status but `pass`
  std::vector<std::string> notes;  // what a reader should know even of a pass: a weak check, a padded M
  std::optional<Accuracy> accuracy;
  bool sampled = false;              // it is a prediction from a part of the case
  std::optional<GainEstimate> gain;  // not saved; several results' together may decide what one cannot
};

// What goes before a sampled figure, wherever one is shown.
inline const char* sample_mark(bool sampled) { return sampled ? "~" : ""; }

// A bound that would accept a gain of this size is weak.
inline constexpr double kWeakGain = 0.02;

// Whether the result of any kind of step passed only by a weak bound. Its verdict has a note on it.
inline bool is_weak(const Verdict& verdict) {
  return verdict.status == Status::pass && verdict.accuracy && verdict.accuracy->bound_width >= kWeakGain;
}

}  // namespace fp8bench
