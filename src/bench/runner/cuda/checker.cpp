#include "bench/runner/cuda/checker.hpp"

#include <fmt/format.h>

#include "base/text/text.hpp"
#include "bench/runner/chain.hpp"
#include "bench/runner/failure_dump.hpp"
#include "config/claims.hpp"
#include "numerics/backend/operands.hpp"

namespace fp8bench {
namespace {

std::string claims_of(const LaunchSequence& sequence) {
  std::string claims = fmt::format("{} {}", sequence.is_library, fmt::ptr(sequence.whole.get()));
  for (std::size_t index = 0; index < sequence.steps.size(); ++index) {
    const StepOffer& offer = sequence.offers[index];
    const GemmArithmetic declared = offer.arithmetic.value_or(GemmArithmetic{.k_splits = 0});
    claims += fmt::format(" {} {} {} {} {} {} {}", fmt::ptr(sequence.steps[index].get()),
                          name_of(declared.instruction), declared.sums ? name_of(*declared.sums) : "",
                          static_cast<int>(declared.mx_scales), declared.k_splits, offer.extra_rows,
                          sequence.foreign[index]);
    claims += name_of(offer.match);
    for (const auto& [key, value] : offer.claims) claims += fmt::format(" {}={}", key, value);
  }
  return claims;
}

// With the tensor's name as a plug-in knows it.
std::string spot_text(Spot spot, const LaunchSequence& sequence) {
  for (const auto& step : sequence.steps) {
    for (const auto& [parameter, tensor] : step->facts().aliases) {
      if (tensor == spot.tensor) spot.tensor = parameter;
    }
  }
  return fmt::format("first at byte {} of `{}`", spot.offset, spot.tensor);
}

}  // namespace

Finding Checker::check(const LaunchSequence& sequence) {
  now_running_("");
  memory_.poison(1);
  for (const auto& step : sequence.steps) step->poison(cuda_backend(), memory_.tensors());
  now_running_(sequence.kernel);
  return launch_and_examine(sequence, sequence.rotation(memory_, 1).front(), 0, 1);
}

bool Checker::passes(const LaunchSequence& sequence) {
  const bool usually = std::exchange(diagnoses_, false);
  const std::shared_ptr<bool> restoring(&diagnoses_, [=](bool* diagnoses) { *diagnoses = usually; });
  return check(sequence).passed();
}

Finding Checker::check_replay(const LaunchSequence& sequence, const Launch& replay) {
  now_running_("");
  memory_.poison(memory_.layout().copies);
  return launch_and_examine(sequence, replay, 0, memory_.layout().copies);
}

Finding Checker::check_last_copy(const LaunchSequence& sequence, const Launch& replay) {
  return launch_and_examine(sequence, replay, memory_.layout().copies - 1, memory_.layout().copies);
}

void Checker::keep_as_baseline(const LaunchSequence& sequence) {
  const Matrix& result = memory_.tensors()[sequence.steps.back()->facts().writes.front()];
  baseline_ = allocate_matrix(cuda_backend(), result.type, result.rows, result.columns);
  convert(cuda_backend(), result, baseline_->view);
}

Finding Checker::launch_and_examine(const LaunchSequence& sequence, const Launch& launch, int first_copy,
                                    int copies) {
  now_running_(sequence.kernel);
  {
    const ProfilerRange range(sequence.kernel + " " + sequence.variant());
    launch(stream_);
    for (int copy = first_copy; copy < copies; ++copy) sequence.collect(memory_, copy, stream_);
    cuda_check(cudaGetLastError(), "launching a kernel");
    cuda_check(cudaDeviceSynchronize(), "running a kernel");
  }
  now_running_("");
  if (const std::optional<Spot> spot = memory_.repair_inputs())
    return {{Status::fail, "wrote out of bounds, into the inputs, " + spot_text(*spot, sequence)}};

  const std::vector<std::uint64_t> digests = memory_.result_digests(copies);
  const std::string claims = claims_of(sequence);
  Finding finding;
  for (int copy = first_copy; copy < copies && finding.passed(); ++copy) {
    const std::pair key{digests[copy], claims};
    const Judgement judgement = findings_.contains(key) ? findings_.at(key) : judge(sequence, copy);
    if (diagnoses_ || judgement.verdict.status == Status::pass) findings_.emplace(key, judgement);
    finding.verdict = judgement.verdict;
    if (const std::optional<std::size_t> wrong = judgement.wrong_step) {
      finding.save = [step = sequence.steps[*wrong], &tensors = memory_.tensors(copy),
                      claim = claim_for(sequence, *wrong, *sequence.steps[*wrong])](DumpWriter& dump) {
        save_step(dump, *step, tensors, claim);
      };
    }
  }
  return finding;
}

Checker::Judgement Checker::judge(const LaunchSequence& sequence, int copy) {
  Judgement finding;
  std::map<std::string, int64_t> extra_rows;
  std::vector<StepVerdict> verdicts;
  for (std::size_t index = 0; index < sequence.steps.size(); ++index) {
    const StepFacts facts = sequence.steps[index]->facts();
    for (const std::string& name : facts.writes) extra_rows[name] = sequence.offers[index].extra_rows;
    if (finding.verdict.status != Status::pass) continue;
    const Step& step = *sequence.steps[index];
    finding.verdict = judge_by(judge_of(step, copy), claim_for(sequence, index, step));
    if (finding.verdict.status == Status::fail) finding.wrong_step = index;
    if (finding.verdict.status != Status::pass &&
        (facts.as_case || sequence.whole || index + 1 < sequence.steps.size()))
      finding.verdict.reason.insert(0, "in " + facts.doing + ": ");
    verdicts.push_back({facts.kernel, finding.verdict});
  }
  if (sequence.whole && finding.verdict.status == Status::pass) {
    Claim of_chain = claim_for(sequence, sequence.steps.size() - 1, *sequence.whole);
    of_chain.is_proven = true;
    finding.verdict = chain_verdict(verdicts, judge_of(*sequence.whole, copy)(of_chain));
  }
  std::vector<std::string> places;
  for (const Breach& breach : memory_.breaches(result_fences(memory_.layout(), extra_rows), copy)) {
    places.push_back(fmt::format("{} {}, {}", counted(breach.bytes, "byte"), breach.place,
                                 spot_text(breach.first, sequence)));
  }
  if (!places.empty()) {
    const std::string also = finding.verdict.reason.empty() ? "" : "; " + finding.verdict.reason;
    finding.verdict.status = Status::fail;
    finding.verdict.reason = "wrote out of bounds: " + joined(places, "; ") + also;
  }
  return finding;
}

const Step::Judge& Checker::judge_of(const Step& step, int copy) {
  const std::pair inputs{copy, memory_.digest_of_written(step.facts().reads, copy)};
  auto& [made_for, judge] = judges_[&step];
  if (!judge || made_for != inputs) {
    judge = nullptr;  // frees what it expected before the next one takes as much
    judge = step.judge(cuda_backend(), memory_.tensors(copy));
    made_for = inputs;
  }
  return judge;
}

Claim Checker::claim_for(const LaunchSequence& sequence, std::size_t offer, const Step& step) const {
  Claim claim = launch_claim(device_.sm, sequence.offers[offer].arithmetic, device_.tensor_cores);
  claim.diagnoses = diagnoses_;
  claim.measures_quantization = measures_quantization_;
  if (baseline_ && offer + 1 == sequence.steps.size()) claim.baseline = baseline_->view;
  if (sequence.foreign[offer]) {
    claim.origin = Origin::plugin;
    claim.required = std::min(sequence.match.value_or(Match::bounded), sequence.offers[offer].match);
  }
  claim = step.claim(std::move(claim));
  add_claims(claim, sequence.offers[offer].claims);
  // A tolerance against cuBLASLt is about the others.
  if (sequence.is_library && claim.tolerance && claim.tolerance->against == Against::cublaslt)
    claim.tolerance.reset();
  return claim;
}

}  // namespace fp8bench
