#include "bench/cuda/checker.hpp"

#include <fmt/format.h>

#include "reference/operands.hpp"

namespace fp8bench {
namespace {

std::string claims_of(const Entrant& entrant) {
  std::string claims = fmt::format("{}", entrant.is_yardstick);
  for (std::size_t index = 0; index < entrant.steps.size(); ++index) {
    const StepOffer& offer = entrant.offers[index];
    const GemmArithmetic declared = offer.arithmetic.value_or(GemmArithmetic{false, 0});
    claims += fmt::format(" {} {} {} {}", fmt::ptr(entrant.steps[index].get()), declared.wgmma,
                          declared.k_splits, offer.extra_rows);
  }
  return claims;
}

}  // namespace

Finding Checker::check(const Entrant& entrant) {
  now_running_("");
  memory_.poison(1);
  for (const auto& step : entrant.steps) step->poison(cuda_backend(), memory_.tensors());
  now_running_(entrant.kernel);
  return launch_and_examine(entrant, entrant.rotation(memory_, 1).front(), 1);
}

Finding Checker::check_replay(const Entrant& entrant, cudaGraphExec_t graph) {
  now_running_("");
  memory_.poison(memory_.layout().copies);
  const auto replay = [=](cudaStream_t stream) {
    cuda_check(cudaGraphLaunch(graph, stream), "launching a graph");
  };
  return launch_and_examine(entrant, replay, memory_.layout().copies);
}

void Checker::keep_as_baseline(const Entrant& entrant) {
  const Matrix& result = memory_.tensors()[entrant.steps.back()->facts().writes.front()];
  baseline_ = allocate_matrix(cuda_backend(), result.type, result.rows, result.columns);
  convert(cuda_backend(), result, baseline_->view);
}

void Checker::save(const Entrant& entrant, const Finding& finding, DumpWriter& dump) const {
  if (!finding.wrong_step) return;
  entrant.steps[*finding.wrong_step]->save(dump, memory_.tensors(finding.copy),
                                           origin(entrant, *finding.wrong_step));
}

Finding Checker::launch_and_examine(const Entrant& entrant, const Launch& launch, int copies) {
  now_running_(entrant.kernel);
  {
    const ProfilerRange range(entrant.kernel + " " + entrant.variant());
    launch(stream_);
    cuda_check(cudaGetLastError(), "launching a kernel");
    cuda_check(cudaDeviceSynchronize(), "running a kernel");
  }
  now_running_("");
  if (memory_.repair_inputs()) return {{Status::fail, "wrote out of bounds, into the inputs"}};

  const std::vector<std::uint64_t> digests = memory_.result_digests(copies);
  const std::string claims = claims_of(entrant);
  Finding finding;
  for (int copy = 0; copy < copies && finding.passed(); ++copy) {
    const std::pair key{digests[copy], claims};
    if (!findings_.contains(key)) findings_.emplace(key, judge(entrant, copy));
    finding = findings_.at(key);
    finding.copy = copy;
  }
  return finding;
}

Finding Checker::judge(const Entrant& entrant, int copy) {
  Finding finding;
  std::map<std::string, int64_t> extra_rows;
  for (std::size_t index = 0; index < entrant.steps.size(); ++index) {
    const StepFacts facts = entrant.steps[index]->facts();
    for (const std::string& name : facts.writes) extra_rows[name] = entrant.offers[index].extra_rows;
    if (!finding.passed()) continue;
    finding.verdict = judge_of(*entrant.steps[index], copy)(origin(entrant, index));
    if (finding.verdict.status == Status::fail) finding.wrong_step = index;
    if (!finding.passed() && index + 1 < entrant.steps.size())
      finding.verdict.reason.insert(0, "in " + facts.doing + ": ");
  }
  const std::string places = memory_.breaches(result_fences(memory_.layout(), extra_rows), copy);
  if (!places.empty()) {
    const std::string also = finding.verdict.reason.empty() ? "" : "; " + finding.verdict.reason;
    finding.verdict.status = Status::fail;
    finding.verdict.reason = "wrote out of bounds: " + places + also;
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

Origin Checker::origin(const Entrant& entrant, std::size_t step) const {
  Origin origin{sm_, entrant.offers[step].arithmetic, entrant.is_yardstick};
  if (baseline_ && step + 1 == entrant.steps.size()) origin.baseline = baseline_->view;
  return origin;
}

}  // namespace fp8bench
