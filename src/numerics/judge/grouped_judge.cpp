#include "numerics/judge/grouped_judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

// The greater, the less there is to be said for the result.
auto weight_of(const Verdict& verdict) {
  const int gravity = verdict.status == Status::fail ? 2 : verdict.status == Status::error ? 1 : 0;
  if (gravity > 0) return std::tuple(gravity, Match::none, 0.0);
  return std::tuple(0, verdict.accuracy->match.value_or(Match::none),
                    verdict.accuracy->bound_width.value_or(0));
}

// Puts the counts and errors of all parts into the accuracy of one.
void add_up(const std::vector<Verdict>& parts, Accuracy& whole) {
  for (const auto count : {&Accuracy::checked, &Accuracy::mismatches, &Accuracy::non_finite}) {
    whole.*count = 0;
    for (const Verdict& part : parts) whole.*count += (*part.accuracy).*count;
  }
  const auto mean = [&](std::optional<double> Accuracy::*figure, double power) {
    if (!(whole.*figure) || whole.checked == 0) return;
    double sum = 0;
    for (const Verdict& part : parts)
      sum += std::pow(((*part.accuracy).*figure).value_or(0), power) *
             static_cast<double>(part.accuracy->checked);
    whole.*figure = std::pow(sum / static_cast<double>(whole.checked), 1 / power);
  };
  mean(&Accuracy::kernel_error, 2);
  mean(&Accuracy::quantization_error, 2);
  mean(&Accuracy::flushed_share, 1);
  mean(&Accuracy::saturated_share, 1);
}

std::string others_text(const std::string& noun, const std::set<int>& experts) {
  constexpr std::ptrdiff_t kMostListed = 8;
  if (experts.empty()) return "";
  const std::ptrdiff_t more = std::max<std::ptrdiff_t>(std::ssize(experts) - kMostListed, 0);
  return fmt::format("; also wrong: {}{} {}{}", noun,
                     experts.size() == 1    ? ""
                     : noun.ends_with("ch") ? "es"
                                            : "s",
                     fmt::join(experts.begin(), std::prev(experts.end(), more), ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

ExpertOperand ExpertOperand::rows(int64_t first, int64_t count) const {
  return {rows_of(quantized, first, count),
          wide ? std::optional(rows_of(*wide, first, count)) : std::nullopt};
}

GemmInputs GroupedInputs::of_run(std::size_t run) const {
  const int expert = runs[run].expert;
  return {x[run].quantized, w[expert].quantized,
          bias ? std::optional(rows_of(*bias, expert, 1)) : std::nullopt, x[run].wide, w[expert].wide};
}

GroupedJudge::GroupedJudge(Backend& backend, GroupedInputs inputs)
    : backend_(backend), inputs_(std::move(inputs)), judges_(inputs_.runs.size()) {}

Verdict GroupedJudge::judge(const Matrix& out, const Claim& claim) {
  const std::vector<ExpertRun>& runs = inputs_.runs;
  if (runs.empty()) return {.notes = {"no expert has a row"}, .accuracy = Accuracy{.match = Match::exact}};
  // The longest run tells arithmetics apart best, so it leads, and the others are first tried with its own.
  std::vector<std::size_t> order(runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t left, std::size_t right) { return runs[left].rows > runs[right].rows; });
  const std::vector<Verdict> parts = judge_runs(order, out, claim);
  std::set<int> wrong;
  std::size_t worst = 0;
  for (std::size_t place = 0; place < parts.size(); ++place) {
    if (parts[place].status == Status::fail) wrong.insert(runs[order[place]].expert);
    if (weight_of(parts[place]) > weight_of(parts[worst])) worst = place;
  }

  Verdict verdict = parts[worst];
  add_up(parts, *verdict.accuracy);
  if (verdict.status == Status::pass) return verdict;
  const ExpertRun& run = runs[order[worst]];
  if (verdict.status == Status::fail) name_wrong_expert(verdict, order[worst], out, claim);
  wrong.erase(run.expert);
  verdict.reason = fmt::format("{} {}, whose row 0 is row {} of out: {}{}", inputs_.noun, run.expert,
                               run.first, verdict.reason, others_text(inputs_.noun, wrong));
  return verdict;
}

std::vector<Verdict> GroupedJudge::judge_runs(const std::vector<std::size_t>& order, const Matrix& out,
                                              const Claim& claim) {
  constexpr int64_t kKeptBytesPerElement = 32;
  std::atomic<int64_t> room = static_cast<int64_t>(backend_.cache_bytes()) / kKeptBytesPerElement;
  std::atomic<int64_t> wrong_place = std::ssize(order);
  std::vector<Verdict> parts(order.size());
  const auto judge_at = [&](int64_t place) {
    const std::size_t run = order[place];
    Claim own = claim;
    if (claim.baseline) own.baseline = rows_in(run, *claim.baseline);
    own.diagnoses = claim.diagnoses && place < wrong_place;  // only the first failure is described
    std::optional<Verdict> verdict;
    if (place > 0) verdict = judge_of(run).judge_like(judge_of(order.front()), rows_in(run, out), own);
    parts[place] = verdict ? *verdict : judge_of(run).judge(rows_in(run, out), own);
    if (parts[place].status == Status::fail && place < wrong_place) wrong_place = place;
    if ((room -= inputs_.runs[run].rows * out.columns) < 0 && place > 0) judges_[run].reset();
  };
  judge_at(0);
  backend_.for_each(std::ssize(order) - 1, [&](int64_t index) { judge_at(index + 1); });
  return parts;
}

GemmJudge& GroupedJudge::judge_of(std::size_t run) {
  std::optional<GemmJudge>& judge = judges_[run];
  return judge ? *judge : judge.emplace(backend_, inputs_.of_run(run));
}

Matrix GroupedJudge::rows_in(std::size_t run, const Matrix& whole) const {
  return rows_of(whole, inputs_.runs[run].first, inputs_.runs[run].rows);
}

// Replays the rows with the weights, or only the scales, of the experts that a wrong index would give.
void GroupedJudge::name_wrong_expert(Verdict& verdict, std::size_t run, const Matrix& out,
                                     Claim claim) const {
  if (!claim.diagnoses || verdict.accuracy->match != Match::none) return;
  claim.diagnoses = false;
  claim.tolerance.reset();
  const std::vector<ExpertRun>& runs = inputs_.runs;
  const int own = runs[run].expert;
  const std::set<int> suspects{0,
                               own - 1,
                               own + 1,
                               runs[run == 0 ? 0 : run - 1].expert,
                               runs[std::min(run + 1, runs.size() - 1)].expert,
                               static_cast<int>(run)};
  for (const int other : suspects) {
    if (other == own || other < 0 || other >= std::ssize(inputs_.w)) continue;
    for (const auto& [values_of, scales_of] : {std::pair{other, other}, {own, other}, {other, own}}) {
      GemmInputs inputs{inputs_.x[run].quantized, inputs_.w[values_of].quantized, inputs_.of_run(run).bias};
      inputs.w.scales = inputs_.w[scales_of].quantized.scales;
      const Verdict replayed = GemmJudge(backend_, inputs).judge(rows_in(run, out), claim);
      if (replayed.status != Status::pass || replayed.accuracy->match == Match::bounded) continue;
      verdict.accuracy->cause = "wrong_" + inputs_.noun;
      verdict.reason = fmt::format("its rows were multiplied by {} {}'s {}", inputs_.noun, other,
                                   values_of == own   ? "w_scale"
                                   : scales_of == own ? "w"
                                                      : "w and w_scale");
      return;
    }
  }
}

}  // namespace fp8bench
