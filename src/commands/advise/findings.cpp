#include "commands/advise/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/text.hpp"
#include "report/record/statistics.hpp"

namespace fp8bench::advise {
namespace {

// Figures within these factors count as the same. A repeated run moves a time by a percent or two, and a
// sample of channels moves a token's error by about 6%.
constexpr double kSameTime = 1.03;
constexpr double kSameError = 1.10;

constexpr std::size_t kNamedLayers = 3;

using Modes = std::vector<Mode>;

// A figure of each mode, the least first.
class Ranking {
 public:
  void add(Mode mode, std::optional<double> figure) {
    if (figure)
      entries_.insert(std::upper_bound(entries_.begin(), entries_.end(), Entry{*figure, mode}),
                      {*figure, mode});
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] double least() const { return entries_.front().first; }
  [[nodiscard]] double most() const { return entries_.back().first; }

  [[nodiscard]] Modes within(double factor) const {
    Modes modes;
    for (const auto& [figure, mode] : entries_) {
      if (figure <= least() * factor) modes.push_back(mode);
    }
    std::sort(modes.begin(), modes.end());
    return modes;
  }

  // Such as "row takes 4% longer, block 9%".
  [[nodiscard]] std::string slower_ones() const {
    std::vector<std::string> parts;
    for (const auto& [figure, mode] : entries_) {
      if (figure <= least() * kSameTime) continue;
      parts.push_back(fmt::format(fmt::runtime(parts.empty() ? "{} takes {:.0f}% longer" : "{} {:.0f}%"),
                                  name_of(mode), 100 * (figure / least() - 1)));
    }
    return joined(parts);
  }

 private:
  using Entry = std::pair<double, Mode>;
  std::vector<Entry> entries_;
};

std::string listed(const Modes& modes, std::string_view conjunction) {
  std::vector<std::string> names;
  for (const Mode mode : modes) names.emplace_back(name_of(mode));
  return joined_with(names, conjunction);
}

std::vector<const Line*> fp8_lines(const Advice& advice, int64_t tokens) {
  std::vector<const Line*> lines;
  for (const Line& line : advice.lines) {
    if (line.tokens == tokens && line.mode != Mode::bf16) lines.push_back(&line);
  }
  return lines;
}

Ranking pass_times(const Advice& advice, int64_t tokens, const Timer& timer, bool with_routed = true) {
  Ranking times;
  for (const Line* line : fp8_lines(advice, tokens)) times.add(line->mode, line->pass_ms(timer, with_routed));
  return times;
}

std::string order_of(const Ranking& times, std::string_view library) {
  if (times.size() < 2) return {};
  const Modes fastest = times.within(kSameTime);
  if (fastest.size() == times.size())
    return fmt::format(" With {}, the modes do not differ: they are within {:.0f}%.", library,
                       100 * (kSameTime - 1));
  return fmt::format(" With {}, {} {} fastest; {}.", library, listed(fastest, "and"),
                     fastest.size() > 1 ? "are" : "is", times.slower_ones());
}

// Of the fastest FP8 mode. Routed experts stay out of it, since bf16 has only one GEMM for each.
std::optional<double> gain_over_bf16(const Advice& advice, int64_t tokens, const Timer& timer) {
  const Line* wide = advice.find(tokens, Mode::bf16);
  const std::optional<double> wide_ms =
      wide != nullptr ? wide->pass_ms(&LayerTime::cublaslt_us, false) : std::nullopt;
  const Ranking times = pass_times(advice, tokens, timer, false);
  return wide_ms && times.size() > 0 ? std::optional(*wide_ms / times.least()) : std::nullopt;
}

std::string gains_at(const Advice& advice, int64_t tokens) {
  std::vector<std::string> parts;
  const auto alone = gain_over_bf16(advice, tokens, &LayerTime::alone_us);
  const auto chained = gain_over_bf16(advice, tokens, &LayerTime::chained_us);
  if (alone && chained)
    parts.push_back(fmt::format("{:.2f}× alone and {:.2f}× chained with our kernels", *alone, *chained));
  if (const auto gain = gain_over_bf16(advice, tokens, &LayerTime::cublaslt_us))
    parts.push_back(fmt::format("{:.2f}× with cuBLASLt", *gain));
  if (parts.empty()) return {};
  return fmt::format(" {} best speedup over bf16 is {}.",
                     advice.has_routed_experts() ? "Outside the routed experts, the" : "The",
                     joined(parts, ", and "));
}

void find_times(const Advice& advice, std::vector<std::string>& found) {
  for (const int64_t tokens : advice.token_counts()) {
    std::string text = order_of(pass_times(advice, tokens, &LayerTime::alone_us), "our kernels");
    if (!advice.has_routed_experts())
      text += order_of(pass_times(advice, tokens, &LayerTime::cublaslt_us), "cuBLASLt");
    text += gains_at(advice, tokens);
    if (!text.empty()) found.push_back(fmt::format("Time at {}.{}", counted(tokens, "token"), text));
  }
  if (advice.has_routed_experts()) {
    found.emplace_back(
        "For routed experts, cuBLASLt is told each expert's rows in advance, in bf16 too. No engine knows "
        "those, so "
        "its times support no speedup and no choice of mode.");
  }
}

// A mode's errors at the token count that is worst for it.
struct ModeErrors {
  Mode mode;
  Errors errors;
};

std::vector<ModeErrors> errors_by_mode(const Advice& advice) {
  std::vector<ModeErrors> modes;
  for (const Line& line : advice.lines) {
    if (!line.errors) continue;
    const auto known = std::find_if(modes.begin(), modes.end(),
                                    [&](const ModeErrors& each) { return each.mode == line.mode; });
    if (known == modes.end()) {
      modes.push_back({line.mode, *line.errors});
    } else if (line.errors->p99 > known->errors.p99) {
      known->errors = *line.errors;
    }
  }
  return modes;
}

constexpr std::array kFigureNames{"the median", "the 99th percentile", "the worst layer"};

std::array<double, 3> figures_of(const Errors& errors) {
  return {errors.median, errors.p99, errors.worst.front().p99};
}

// Those that no other mode beats clearly on one figure without losing clearly on another.
Modes most_accurate(const std::vector<ModeErrors>& modes) {
  const auto wins_some = [](const ModeErrors& one, const ModeErrors& other) {
    const std::array ours = figures_of(one.errors);
    const std::array theirs = figures_of(other.errors);
    return !std::equal(ours.begin(), ours.end(), theirs.begin(),
                       [](double our, double their) { return their <= our * kSameError; });
  };
  Modes best;
  for (const ModeErrors& each : modes) {
    const auto beats_it = [&](const ModeErrors& other) {
      return wins_some(other, each) && !wins_some(each, other);
    };
    if (std::none_of(modes.begin(), modes.end(), beats_it)) best.push_back(each.mode);
  }
  return best;
}

// The largest of the modes' figures over the least.
double spread_of(const std::vector<ModeErrors>& modes, std::size_t figure) {
  Ranking errors;
  for (const ModeErrors& each : modes) errors.add(each.mode, figures_of(each.errors)[figure]);
  return errors.most() == errors.least() ? 1 : errors.most() / errors.least();
}

std::string difference_of(const std::vector<ModeErrors>& modes) {
  std::size_t widest = 0;
  for (std::size_t figure = 1; figure < kFigureNames.size(); ++figure) {
    if (spread_of(modes, figure) > spread_of(modes, widest)) widest = figure;
  }
  if (spread_of(modes, widest) <= kSameError) {
    return fmt::format(
        "Error: the modes do not differ. Their medians, 99th percentiles and worst layers are within "
        "{:.0f}%.",
        100 * (kSameError - 1));
  }
  std::vector<std::string> parts;
  parts.reserve(modes.size());
  for (const auto& [mode, errors] : modes)
    parts.push_back(
        fmt::format("{} {}", name_of(mode), error_text(figures_of(errors)[widest], errors.sampled)));
  return fmt::format("Error: the modes differ most in {}: {}.", kFigureNames[widest], joined(parts));
}

std::string worst_layers(const ModeErrors& mode) {
  std::vector<std::string> parts;
  for (const LayerError& layer : mode.errors.worst) {
    if (parts.size() < kNamedLayers)
      parts.push_back(fmt::format("{} ({})", layer.layer, error_text(layer.p99, mode.errors.sampled)));
  }
  return fmt::format("Worst layers with {}: {}.", name_of(mode.mode), joined(parts));
}

void find_errors(const Advice& advice, const std::vector<ModeErrors>& modes,
                 std::vector<std::string>& found) {
  if (advice.values == Values::generated) {
    found.emplace_back(
        "The data are synthetic: normal values, which FP8 rounds alike in every mode. These errors say "
        "nothing about this model; give --weights and --activations.");
    return;
  }
  if (advice.values == Values::real_weights) {
    found.emplace_back(
        "The weights are real, but the activations are synthetic. Modes differ mostly by the outliers of "
        "real ones, so give --activations.");
  }
  if (advice.fp8_weights)
    found.emplace_back(
        "Weights that are FP8 already keep their scales, so their errors are those of the activations alone, "
        "and a mode that some of them lack has none.");
  if (modes.size() > 1) found.push_back(difference_of(modes));
  if (modes.empty()) return;
  const auto [best, worst] =
      std::minmax_element(modes.begin(), modes.end(), [](const ModeErrors& left, const ModeErrors& right) {
        return left.errors.worst.front().p99 < right.errors.worst.front().p99;
      });
  if (worst->errors.worst.front().p99 > best->errors.worst.front().p99 * kSameError)
    found.push_back(worst_layers(*worst));
  found.push_back(worst_layers(*best));
}

// A mode's time over the token counts, as a geometric mean, with the fastest contender for each layer.
std::optional<double> overall_time(const Advice& advice, Mode mode) {
  std::vector<double> times;
  for (const Line& line : advice.lines) {
    if (line.mode != mode) continue;
    const std::optional<double> time = line.pass_ms(&LayerTime::fastest_us);
    if (!time) return std::nullopt;
    times.push_back(*time);
  }
  return times.empty() ? std::nullopt : std::optional(geometric_mean(times));
}

Ranking overall_times(const Advice& advice, const Modes& modes) {
  Ranking times;
  for (const Mode mode : modes) times.add(mode, overall_time(advice, mode));
  return times;
}

std::string choice_by_time(const Advice& advice, const Modes& modes) {
  const Ranking times = overall_times(advice, modes);
  const Modes fastest = times.within(kSameTime);
  if (times.size() < 2) return "there are no times to choose by";
  const char* scope = times.size() < modes.size() ? "of the modes with every time, " : "";
  if (fastest.size() == times.size()) return fmt::format("{}none is faster over these token counts", scope);
  return fmt::format("{}time over these token counts favours {}", scope, listed(fastest, "or"));
}

std::string choice_by_error(const Advice& advice, const Modes& accurate, const Modes& all) {
  std::string text = fmt::format("The errors support {}", listed(accurate, "or"));
  const Ranking own = overall_times(advice, accurate);
  if (own.size() == 0) return text + ".";
  if (own.size() > 1) text += "; of those, " + choice_by_time(advice, accurate);
  const double cost = own.least() / overall_times(advice, all).least();
  if (cost <= kSameTime) return text + ". No other mode is clearly faster over these token counts.";
  return text + fmt::format(". That takes {:.0f}% longer than the fastest mode, over these token counts.",
                            100 * (cost - 1));
}

std::string conclusion(const Advice& advice, const std::vector<ModeErrors>& modes) {
  Modes all;
  for (const Line* line : fp8_lines(advice, advice.lines.front().tokens)) all.push_back(line->mode);
  std::string text;
  const auto is_finite = [](const ModeErrors& each) { return std::isfinite(each.errors.worst.front().p99); };
  if (advice.ruling == Ruling::failed)
    return "A kernel gave a wrong result, so these figures support no choice.";
  if (!modes.empty() && std::none_of(modes.begin(), modes.end(), is_finite))
    return "A layer's output is NaN or infinite in every mode, so check its weights and activations before "
           "choosing one.";
  if (all.size() == 1) {
    text = "There is only one FP8 mode, so nothing to choose from.";
  } else if (advice.values != Values::real) {
    text = fmt::format("Synthetic data support no choice by error, and {}.", choice_by_time(advice, all));
  } else if (modes.size() < 2) {
    text = fmt::format("The stored weights leave no modes to compare by error, and {}.",
                       choice_by_time(advice, all));
  } else if (const Modes accurate = most_accurate(modes);
             accurate.size() == modes.size() || accurate.empty()) {
    Modes judged;
    for (const ModeErrors& each : modes) judged.push_back(each.mode);
    text = fmt::format("The errors favour no mode, and {}.", choice_by_time(advice, judged));
  } else {
    text = choice_by_error(advice, accurate, all);
  }
  std::vector<std::string> no_gain;
  for (const int64_t tokens : advice.token_counts()) {
    const auto gain = gain_over_bf16(advice, tokens, &LayerTime::fastest_us);
    if (gain && *gain <= kSameTime && !advice.has_routed_experts()) no_gain.push_back(std::to_string(tokens));
  }
  if (!no_gain.empty())
    text += fmt::format(" No mode is faster than bf16 with m = {}.", joined_with(no_gain, "or"));
  if (advice.values == Values::real)
    text += " A layer's error is not the model's quality, so confirm a choice with an evaluation.";
  return text;
}

}  // namespace

std::string error_text(double error, bool sampled) {
  return std::isfinite(error) ? fmt::format("{}{:.2f}%", sample_mark(sampled), 100 * error) : "not finite";
}

std::vector<std::string> findings(const Advice& advice) {
  if (!advice.findings.empty()) return advice.findings;
  std::vector<std::string> found;
  const std::vector<ModeErrors> modes = errors_by_mode(advice);
  find_times(advice, found);
  find_errors(advice, modes, found);
  found.push_back(conclusion(advice, modes));
  return found;
}

}  // namespace fp8bench::advise
