#include "bench/runner/cuda/retrial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/runner/cuda/preparing.hpp"
#include "bench/runner/doubts.hpp"
#include "numerics/judge/rules.hpp"
#include "ops/operation.hpp"

namespace fp8bench {
namespace {

// Noise may make one pair of times look guilty, but not this many in a row.
constexpr int kPairsOfTimes = 6;

Finding with_context(Finding finding, const char* context) {
  if (!finding.passed()) finding.verdict.reason.insert(0, context);
  return finding;
}

}  // namespace

Finding Retrial::run(const Contender& contender, const LaunchSequence& sequence, const Replay* timed) {
  by_tolerance_ = sequence.match == Match::none;
  instruments_.now_running(sequence.kernel);
  const Launch replay = timed != nullptr ? timed->launch() : sequence.rotation(memory_, 1).front();
  Finding finding = on_exact_sums(contender, sequence, replay);
  if (!finding.passed() || contender.role != Row::Role::plugin) return finding;
  finding = on_old_results(contender, sequence, replay);
  if (!finding.passed() || timed == nullptr) return finding;
  finding = on_one_turn(contender, sequence, *timed);
  return finding.passed() ? on_repeated_inputs(sequence) : finding;
}

Retrial::Values Retrial::values(Data data, int seed_step) const {
  Pipeline pipeline =
      operation_named(spec_.op).pipeline(with_other_values(spec_, data, seed_step, by_tolerance_));
  Values found;
  for (const auto& contender : joined_) found.steps[contender.get()] = contender->join(pipeline);
  found.tensors = std::move(pipeline.tensors);
  found.whole = pipeline.whole;
  return found;
}

Retrial::Trial Retrial::new_trial(Data data, int seed_step) const {
  Trial trial{values(data, seed_step),
              Checker(memory_, device_, instruments_.timer.stream(), instruments_.now_running)};
  trial.checker.measure_no_quantization();
  return trial;
}

void Retrial::fill(const std::vector<TensorSpec>& tensors, Copies copies) {
  instruments_.now_running("");
  holds_exact_values_ = false;
  copies == Copies::all ? memory_.refill(tensors) : memory_.refill_last(tensors);
}

// New weights are prepared beside activations that are never judged, and the graph runs once on those. So
// preparing can neither do a launch's work, nor tell a launch that its inputs are new.
void Retrial::put_in_place(const Values& values, Copies copies, const LaunchSequence& sequence,
                           const Launch& replay) {
  constexpr int kDecoySeedStep = 50;
  if (prepares(sequence)) {
    fill(with_weights_of(this->values(Data::normal, kDecoySeedStep).tensors, values.tensors, sequence),
         copies);
    // The first copy keeps its weights. Preparing it last shows a buffer that all copies share, which would
    // stay in the cache.
    copies == Copies::all ? prepare_all(sequence, memory_, instruments_)
                          : prepare(sequence, memory_, {memory_.layout().copies - 1, 0}, instruments_);
    replay(instruments_.timer.stream());
    cuda_check(cudaDeviceSynchronize(), "running a kernel");
  }
  fill(values.tensors, copies);
}

// Every order of adding gives the same sums here, so the bound is tight whatever the case's was.
Finding Retrial::on_exact_sums(const Contender& contender, const LaunchSequence& sequence,
                               const Launch& replay) {
  // The seed also decides which expert gets which rows, and a library may have been told that on the host.
  const int seed_step = sequence.is_library ? 0 : 1;
  if (!exact_ || exact_seed_step_ != seed_step) {
    exact_.emplace(new_trial(Data::signs, seed_step));
    exact_seed_step_ = seed_step;
    holds_exact_values_ = false;
  }
  if (!holds_exact_values_ || prepares(sequence)) put_in_place(exact_->values, Copies::all, sequence, replay);
  holds_exact_values_ = true;
  Finding finding = exact_->checker.check_replay(exact_->values.given_to(sequence, contender), replay);
  if (is_weak(finding.verdict) && finding.verdict.gain) finding = on_many_values(contender, sequence, replay);
  if (is_weak(finding.verdict))
    return {{Status::error, "undecided: the check is too weak to tell, even on values whose sums are exact"}};
  return with_context(std::move(finding),
                      "it passed on the case's data, but not on other values in the same buffers: ");
}

// One result of a small layer is too noisy to show its gain, but the mean of many is not.
Finding Retrial::on_many_values(const Contender& contender, const LaunchSequence& sequence,
                                const Launch& replay) {
  constexpr int kMostTrials = 200;
  constexpr int kFirstSeedStep = 100;
  std::vector<GainEstimate> estimates;
  Verdict all{.accuracy = Accuracy{.bound_width = kWeakGain}};
  for (int count = 0; count < kMostTrials && is_weak(all); ++count) {
    Trial trial = new_trial(Data::normal, kFirstSeedStep + count);
    trial.checker.look_for_no_causes();
    put_in_place(trial.values, Copies::last, sequence, replay);
    Finding finding = trial.checker.check_last_copy(trial.values.given_to(sequence, contender), replay);
    if (!finding.passed()) return finding;
    if (!finding.verdict.gain) continue;
    estimates.push_back(*finding.verdict.gain);
    if (const std::string wrong = judge_gain(all, pooled(estimates)); !wrong.empty()) {
      return {{.status = Status::fail,
               .reason = fmt::format("{} in the mean of {} results", wrong, estimates.size()),
               .accuracy = Accuracy{.match = Match::none, .cause = "gain"}}};
    }
  }
  return {all};
}

// The results are the sequence's own for the values before, as they are in the race, and the other copies
// keep those values. That shows a kernel which works only on poison, or which copies another launch's result.
Finding Retrial::on_old_results(const Contender& contender, const LaunchSequence& sequence,
                                const Launch& replay) {
  if (!later_) later_.emplace(new_trial(Data::normal, 2));
  put_in_place(later_->values, Copies::last, sequence, replay);
  return with_context(
      later_->checker.check_last_copy(later_->values.given_to(sequence, contender), replay),
      "it passed on poisoned results, but not when its inputs changed and its old results stayed: ");
}

// Where the timed graph goes round the copies several times, one turn's work makes all results right. So a
// graph of one turn must be right as well, and no slower.
Finding Retrial::on_one_turn(const Contender& contender, LaunchSequence sequence, const Replay& timed) {
  const int copies = memory_.layout().copies;
  if (timed.launches == copies) return {};
  instruments_.now_running(sequence.kernel);
  const Replay turn = instruments_.timer.record(sequence.kernel, timed.rotation, copies);
  sequence.follow_latest_graph();
  if (Finding finding = on_exact_sums(contender, sequence, turn.launch()); !finding.passed()) return finding;
  instruments_.now_running(sequence.kernel);
  const std::vector<Samples> samples = instruments_.timer.race({&turn, &timed}, kPairsOfTimes);
  const double once_us = std::ranges::min(samples[0].launch_us);
  const double timed_us = std::ranges::min(samples[1].launch_us);
  if (!looks_thinned(once_us * copies, timed_us * copies)) return {};
  return {{Status::fail, fmt::format("the timed graph leaves out work: a launch takes {:.1f} µs there, and "
                                     "{:.1f} µs where no other launch has the same buffers",
                                     timed_us, once_us)}};
}

// A kernel that compares its inputs with the last ones is always right, and does no work in the race. The two
// times of a pair follow the same filling, and differ only in whether the values are new.
Finding Retrial::on_repeated_inputs(const LaunchSequence& sequence) {
  instruments_.now_running(sequence.kernel);
  const Replay single = instruments_.timer.record(
      sequence.kernel, {sequence.rotation(memory_, memory_.layout().copies).back()}, 1);
  double first_us = 0;
  double repeated_us = 0;
  for (int pair = 0; pair < kPairsOfTimes; ++pair) {
    const Values fresh = values(Data::normal, 3 + pair);
    for (double* time_us : {&first_us, &repeated_us}) {
      fill(fresh.tensors, Copies::last);
      instruments_.now_running(sequence.kernel);
      *time_us = instruments_.timer.first_replay_us(single);
    }
    if (!looks_remembered(first_us, repeated_us)) return {};
  }
  return {{Status::fail,
           fmt::format("it remembers its inputs: a launch takes {:.1f} µs on new values, and {:.1f} µs "
                       "on the same values again",
                       first_us, repeated_us)}};
}

}  // namespace fp8bench
