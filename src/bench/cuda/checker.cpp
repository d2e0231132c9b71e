#include "bench/cuda/checker.hpp"

#include <fmt/format.h>

#include "bench/chain.hpp"
#include "bench/failure_dump.hpp"
#include "reference/operands.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

std::string claims_of(const Entrant& entrant) {
  std::string claims = fmt::format("{} {}", entrant.is_yardstick, fmt::ptr(entrant.whole.get()));
  for (std::size_t index = 0; index < entrant.steps.size(); ++index) {
    const StepOffer& offer = entrant.offers[index];
    const GemmArithmetic declared = offer.arithmetic.value_or(GemmArithmetic{false, 0});
    claims += fmt::format(" {} {} {} {} {}", fmt::ptr(entrant.steps[index].get()), declared.wgmma,
                          declared.k_splits, offer.extra_rows, entrant.foreign[index]);
  }
  return claims;
}

// With the tensor's name as a plug-in knows it.
std::string spot_text(Spot spot, const Entrant& entrant) {
  for (const auto& step : entrant.steps) {
    for (const auto& [parameter, tensor] : step->facts().aliases) {
      if (tensor == spot.tensor) spot.tensor = parameter;
    }
  }
  return fmt::format("first at byte {} of `{}`", spot.offset, spot.tensor);
}

}  // namespace

Finding Checker::check(const Entrant& entrant) {
  now_running_("");
  memory_.poison(1);
  for (const auto& step : entrant.steps) step->poison(cuda_backend(), memory_.tensors());
  now_running_(entrant.kernel);
  return launch_and_examine(entrant, entrant.rotation(memory_, 1).front(), 0, 1);
}

Finding Checker::check_replay(const Entrant& entrant, const Launch& replay) {
  now_running_("");
  memory_.poison(memory_.layout().copies);
  return launch_and_examine(entrant, replay, 0, memory_.layout().copies);
}

Finding Checker::check_last_copy(const Entrant& entrant, const Launch& replay) {
  return launch_and_examine(entrant, replay, memory_.layout().copies - 1, memory_.layout().copies);
}

void Checker::keep_as_baseline(const Entrant& entrant) {
  const Matrix& result = memory_.tensors()[entrant.steps.back()->facts().writes.front()];
  baseline_ = allocate_matrix(cuda_backend(), result.type, result.rows, result.columns);
  convert(cuda_backend(), result, baseline_->view);
}

Finding Checker::launch_and_examine(const Entrant& entrant, const Launch& launch, int first_copy,
                                    int copies) {
  now_running_(entrant.kernel);
  {
    const ProfilerRange range(entrant.kernel + " " + entrant.variant());
    launch(stream_);
    for (int copy = first_copy; copy < copies; ++copy) entrant.collect(memory_, copy, stream_);
    cuda_check(cudaGetLastError(), "launching a kernel");
    cuda_check(cudaDeviceSynchronize(), "running a kernel");
  }
  now_running_("");
  if (const std::optional<Spot> spot = memory_.repair_inputs())
    return {{Status::fail, "wrote out of bounds, into the inputs, " + spot_text(*spot, entrant)}};

  const std::vector<std::uint64_t> digests = memory_.result_digests(copies);
  const std::string claims = claims_of(entrant);
  Finding finding;
  for (int copy = first_copy; copy < copies && finding.passed(); ++copy) {
    const std::pair key{digests[copy], claims};
    if (!findings_.contains(key)) findings_.emplace(key, judge(entrant, copy));
    finding.verdict = findings_.at(key).verdict;
    if (const std::optional<std::size_t> wrong = findings_.at(key).wrong_step) {
      finding.save = [step = entrant.steps[*wrong], &tensors = memory_.tensors(copy),
                      claim = claim_for(entrant, *wrong, *entrant.steps[*wrong])](DumpWriter& dump) {
        save_step(dump, *step, tensors, claim);
      };
    }
  }
  return finding;
}

Checker::Judgement Checker::judge(const Entrant& entrant, int copy) {
  Judgement finding;
  std::map<std::string, int64_t> extra_rows;
  std::vector<StepVerdict> verdicts;
  for (std::size_t index = 0; index < entrant.steps.size(); ++index) {
    const StepFacts facts = entrant.steps[index]->facts();
    for (const std::string& name : facts.writes) extra_rows[name] = entrant.offers[index].extra_rows;
    if (finding.verdict.status != Status::pass) continue;
    const Step& step = *entrant.steps[index];
    finding.verdict = judge_of(step, copy)(claim_for(entrant, index, step));
    if (finding.verdict.status == Status::fail) finding.wrong_step = index;
    if (finding.verdict.status != Status::pass &&
        (facts.as_case || entrant.whole || index + 1 < entrant.steps.size()))
      finding.verdict.reason.insert(0, "in " + facts.doing + ": ");
    verdicts.push_back({facts.kernel, finding.verdict});
  }
  if (entrant.whole && finding.verdict.status == Status::pass) {
    Claim of_chain = claim_for(entrant, entrant.steps.size() - 1, *entrant.whole);
    of_chain.is_proven = true;
    finding.verdict = chain_verdict(verdicts, judge_of(*entrant.whole, copy)(of_chain));
  }
  std::vector<std::string> places;
  for (const Breach& breach : memory_.breaches(result_fences(memory_.layout(), extra_rows), copy)) {
    places.push_back(fmt::format("{} {}, {}", counted(breach.bytes, "byte"), breach.place,
                                 spot_text(breach.first, entrant)));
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

Claim Checker::claim_for(const Entrant& entrant, std::size_t offer, const Step& step) const {
  Claim claim = launch_claim(sm_, entrant.offers[offer].arithmetic);
  if (baseline_ && offer + 1 == entrant.steps.size()) claim.baseline = baseline_->view;
  if (entrant.foreign[offer]) {
    claim.origin = Origin::plugin;
    claim.required = entrant.match.value_or(Match::bounded);
  }
  claim = step.claim(std::move(claim));
  // A tolerance against cuBLASLt is about the others.
  if (entrant.is_yardstick && claim.tolerance && claim.tolerance->against == Against::cublaslt)
    claim.tolerance.reset();
  return claim;
}

}  // namespace fp8bench
