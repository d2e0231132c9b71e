#include "bench/sweep/progress.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fp8bench {
namespace {

std::string format_time(double seconds) {
  const auto whole = static_cast<long>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace

std::string progress_text(const ProgressState& state, double elapsed_s) {
  std::string text = fmt::format("{}/{} cases", state.done, state.total);
  if (state.problems > 0) text += fmt::format(", {} failed", state.problems);
  if (state.done > state.resumed) {
    const double case_s = elapsed_s / static_cast<double>(state.done - state.resumed);
    text += fmt::format(", {} left", format_time(case_s * static_cast<double>(state.total - state.done)));
  }
  return text + "  " + state.current;
}

}  // namespace fp8bench
