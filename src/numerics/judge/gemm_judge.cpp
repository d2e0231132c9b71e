#include "numerics/judge/gemm_judge.hpp"

#include <fmt/format.h>

#include <tuple>

#include "base/core/names.hpp"
#include "numerics/causes/gemm_causes.hpp"
#include "numerics/judge/equal_scales.hpp"
#include "numerics/judge/gemm_errors.hpp"
#include "numerics/judge/gemm_matcher.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {

class GemmJudge::State {
 public:
  State(Backend& backend, const GemmInputs& inputs) : matcher_(backend, inputs) {}

  Verdict judge(const Matrix& out, const Claim& claim) {
    begin(out, claim);
    if (claim.is_proven) return measure();
    const Attempt best = matcher_.best_attempt();
    Verdict verdict = verdict_for(best);
    const Match match = *verdict.accuracy->match;
    if (match > matcher_.required()) {
      explain_failure(verdict, best);
    } else if (&backend() != &host_backend()) {
      fail_by_host_sample(verdict, matcher_.compare_on_host(best.comparison));
    }
    if (verdict.accuracy->match == Match::bounded) note_bound_width(verdict, best.facts);
    if (verdict.status == Status::pass && match == Match::bounded) look_inside_bound(verdict, best);
    finish(verdict, best);
    return verdict;
  }

  std::optional<Verdict> judge_like(const State& other, const Matrix& out, const Claim& claim) {
    const auto about_order = [](const Claim& of) {
      return std::tie(of.core, of.accumulate, of.k_splits, of.declared);
    };
    if (!other.exact_as_ || about_order(claim) != about_order(other.matcher_.claim())) return {};
    const GemmComparison comparison = model_comparison(Match::exact, *other.exact_as_);
    begin(out, claim);
    const Attempt same = matcher_.attempt(Match::exact, comparison);
    if (!same.facts.right()) return {};
    Verdict verdict = verdict_for(same);
    finish(verdict, same);
    return verdict;
  }

 private:
  Backend& backend() { return matcher_.expectations().backend(); }
  const GemmInputs& inputs() { return matcher_.expectations().inputs(); }

  void begin(const Matrix& out, const Claim& claim) {
    matcher_.show(out, claim);
    exact_as_.reset();
    if (shared_accuracy_) return;
    shared_accuracy_.emplace();
    if (claim.measures_quantization) {
      shared_accuracy_ = quantization_cost(matcher_.expectations());
      note_lost_weights(*shared_accuracy_, backend(), inputs());
    }
    scales_note_ = equal_scales_note(backend(), {{"x's", inputs().x.scales}, {"w's", inputs().w.scales}});
  }

  Verdict measure() {
    const Claim& claim = matcher_.claim();
    const Accumulate accumulate = claim.accumulate.value_or(Accumulate::precise);
    const Arithmetic arithmetic{claim.core, accumulate};
    Verdict verdict{.accuracy = shared_accuracy_};
    verdict.accuracy->arithmetic =
        usual_arithmetic(claim.core, accumulate, matcher_.expectations().factors()).name();
    verdict.accuracy->checked = matcher_.results().result.size();
    judge_errors(verdict, matcher_.expectations(), matcher_.results(), arithmetic, claim.tolerance);
    return verdict;
  }

  Verdict verdict_for(const Attempt& best) {
    Verdict verdict{.accuracy = shared_accuracy_};
    verdict.accuracy->match = best.facts.right() && !matcher_.errs_too_much(best) ? best.match : Match::none;
    verdict.accuracy->arithmetic = matcher_.name(best);
    verdict.accuracy->checked = best.facts.checked;
    return verdict;
  }

  void finish(Verdict& verdict, const Attempt& best) {
    Arithmetic taken = best.comparison.arithmetic;
    taken.accumulate =
        matcher_.claim().accumulate.value_or(taken.is_precise() ? Accumulate::precise : Accumulate::fast);
    judge_errors(verdict, matcher_.expectations(), matcher_.results(), taken, matcher_.claim().tolerance);
    if (verdict.accuracy->match > matcher_.claim().required) report_unchecked_match(verdict);
    if (!matcher_.claim().accumulate && taken.accumulate == Accumulate::fast)
      require_claim_of_fast_sums(verdict, verdict.accuracy->kernel_error.value_or(0));
    if (verdict.status != Status::pass) return;
    if (best.match == Match::exact) exact_as_ = best.comparison.arithmetic;
    if (taken.late_bias) note_late_bias(verdict, best.comparison);
    if (!scales_note_.empty()) verdict.notes.push_back(scales_note_);
  }

  void note_late_bias(Verdict& verdict, GemmComparison comparison) {
    const std::string_view type = name_of(wide_type_of(matcher_.results().result.type));
    GemmInputs unbiased = inputs();
    unbiased.bias.reset();
    unbiased.c.reset();
    const char* addend = inputs().c ? "`c`" : "bias";
    comparison.arithmetic.late_bias = false;
    if (matcher_.claim().origin == Origin::file &&
        Expectations(backend(), unbiased).compare(matcher_.results(), comparison).right()) {
      return leave_undecided(
          verdict,
          fmt::format("undecided: the result has no trace of the {1}, which was left out, or else "
                      "added after the rounding to {0} and lost. Check with zero-mean data or a larger {1}",
                      type, addend));
    }
    verdict.notes.push_back(
        fmt::format("the result is rounded twice: the {} was added after the rounding to {}", addend, type));
  }

  void look_inside_bound(Verdict& verdict, const Attempt& best) {
    if (matcher_.sums_fast_after_all()) {
      verdict.accuracy->cause = "fast_accumulation";
      return fail(verdict, "`precise` accumulation is claimed, but every element has the bits of `fast`");
    }
    if (matcher_.claim().origin != Origin::file || !matcher_.claim().diagnoses || !matcher_.core().verified())
      return;
    const GemmCause cause = find_hidden_cause(backend(), inputs(), matcher_.results().result,
                                              matcher_.claim(), best.comparison.arithmetic.accumulate);
    if (cause.sentence.empty()) return;
    verdict.notes.clear();
    if (cause.name.empty()) {
      return leave_undecided(
          verdict, "undecided: a sample has the bits that it would have if " + cause.sentence +
                       ", but too few outputs can show that. Check with zero-mean data or more outputs");
    }
    verdict.accuracy->cause = cause.name;
    fail(verdict,
         cause.sentence + ": the result is within the bound, but a sample has the bits of that fault");
  }

  // Only a verified model can fail a result that is within the bound.
  void report_unchecked_match(Verdict& verdict) const {
    if (verdict.status != Status::pass) return;
    if (matcher_.has_wide_operands()) {
      verdict.notes.push_back(fmt::format("`{}` was not required of it: the model predicts FP8 products only",
                                          name_of(matcher_.claim().required)));
      return;
    }
    leave_undecided(
        verdict,
        fmt::format("undecided: `{}` is required and the match is `{}`, but the model of sm_{} is "
                    "unverified, so the model may be what is off. Only `bounded` can be checked there",
                    name_of(matcher_.claim().required), name_of(*verdict.accuracy->match),
                    matcher_.core().sm));
  }

  void explain_failure(Verdict& verdict, const Attempt& best) {
    const Attempt failed =
        matcher_.required() == Match::bounded ? best : matcher_.attempt_declared(matcher_.required());
    verdict.accuracy->mismatches = failed.facts.misses.count;
    const GemmCause cause = matcher_.claim().diagnoses ? cause_of(failed) : GemmCause{};
    const std::string where = failed.facts.right() ? describe_excess(failed.facts, cause.gain)
                                                   : diagnose(matcher_.expectations(), matcher_.results(),
                                                              failed.comparison, cause.gain);
    fail_match(verdict, matcher_.required(), where);
    // A kernel that computes something else than it claims is a common fault, and worth naming.
    if (const auto other = matcher_.claim().diagnoses ? matcher_.any_exact_arithmetic() : std::nullopt)
      verdict.reason += "; these are the bits of " + other->name();
    verdict.accuracy->cause = cause.name;
    if (cause.sentence.empty()) return;
    verdict.reason =
        cause.name.empty() ? verdict.reason + "; " + cause.sentence : cause.sentence + ": " + verdict.reason;
  }

  GemmCause cause_of(const Attempt& failed) {
    // Where only the whole error is too large, the narrower bound tells which elements to look at.
    const Facts facts =
        failed.facts.right() ? matcher_.attempt_bound(Accumulate::precise).facts : failed.facts;
    return find_cause(backend(), inputs(), matcher_.results().result, matcher_.claim(), facts.misses);
  }

  std::string describe_excess(const Facts& facts, double gain) {
    return fmt::format(
        "{}the error is {:.2g} where `fast` sums give {:.2g}, though each element is within their bound",
        gain == 0 ? "" : fmt::format("a constant gain of {:+.3g}%: ", 100 * gain), kernel_error(facts),
        kernel_error(matcher_.model_errors(Accumulate::fast)));
  }

  GemmMatcher matcher_;
  std::optional<Accuracy> shared_accuracy_;
  std::string scales_note_;
  std::optional<Arithmetic> exact_as_;  // if the last result passed as `exact`
};

GemmJudge::GemmJudge(Backend& backend, const GemmInputs& inputs)
    : state_(std::make_unique<State>(backend, inputs)) {}
GemmJudge::GemmJudge(GemmJudge&&) noexcept = default;
GemmJudge& GemmJudge::operator=(GemmJudge&&) noexcept = default;
GemmJudge::~GemmJudge() = default;

Verdict GemmJudge::judge(const Matrix& out, const Claim& claim) { return state_->judge(out, claim); }

std::optional<Verdict> GemmJudge::judge_like(const GemmJudge& other, const Matrix& out, const Claim& claim) {
  return state_->judge_like(*other.state_, out, claim);
}

std::string Arithmetic::name() const {
  const bool unpromoted = accumulate == Accumulate::fast && core.keeps_fp32();
  return fmt::format(
      "sm{}{}-{}{}{}{}{}", core.sm,
      core.instruction == Instruction::native ? "" : fmt::format("-{}", name_of(core.instruction)),
      unpromoted ? "unpromoted" : name_of(accumulate), mx_scales == MxScales::folded ? "-folded" : "",
      k_splits > 1 ? fmt::format("-split{}", k_splits) : "", late_bias ? "-late-bias" : "",
      core.evidence == Evidence::probed ? " (probed)"
      : core.verified()                 ? ""
                                        : " (unverified)");
}

GemmInputs gemm_inputs(const Product& problem, const GemmBuffers& buffers) {
  GemmInputs inputs{scaled_view_of(problem.x, buffers.x, buffers.x_scales),
                    scaled_view_of(problem.w, buffers.w, buffers.w_scales)};
  if (problem.bias) inputs.bias = view_of(bias_of(problem), buffers.bias);
  return inputs;
}

bool is_right_on_sample(Backend& backend, const GemmInputs& inputs, const Matrix& out, Claim claim) {
  constexpr int64_t kSide = 24;
  GemmSample sample(backend, inputs, Lattice::over(out.rows, kSide), Lattice::over(out.columns, kSide));
  sample.observe({out});
  claim.diagnoses = false;
  const Verdict verdict =
      GemmJudge(host_backend(), sample.expectations().inputs()).judge(sample.result(), claim);
  return verdict.status == Status::pass && !is_weak(verdict);
}

void model_gemm(Backend& backend, const GemmInputs& inputs, Accumulate accumulate, int k_splits,
                const Matrix& out, const TensorCore& core) {
  Arithmetic arithmetic = usual_arithmetic(core, accumulate, factors_of(inputs));
  arithmetic.k_splits = k_splits;
  Expectations(backend, inputs).write_model(arithmetic, out);
}

}  // namespace fp8bench
