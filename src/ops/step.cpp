#include "ops/step.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

namespace fp8bench {

TensorSpec& Pipeline::tensor(const std::string& name) {
  const auto found = std::find_if(tensors.begin(), tensors.end(), [&](auto& it) { return it.name == name; });
  if (found == tensors.end()) throw std::logic_error("no tensor is called " + name);
  return *found;
}

StepOffer Pipeline::picked_offer(const Step& step, const LaunchOptions& options) const {
  if (shortcuts) {
    const std::map<const Step*, StepOffer> offers = shortcuts(options);
    if (offers.contains(&step)) return offers.at(&step);
  }
  return step.own_offers(options).front();
}

bool Pipeline::has(const std::string& name) const {
  return std::any_of(tensors.begin(), tensors.end(), [&](auto& it) { return it.name == name; });
}

bool Pipeline::is_empty() const {
  return std::any_of(tensors.begin(), tensors.end(), [](auto& it) { return it.operand.size() == 0; });
}

Work Pipeline::work_of(const Steps& some) const {
  Work work;
  std::set<std::string> used;
  for (const auto& step : some) {
    const StepFacts facts = step->facts();
    work.flop += facts.flop;
    work.bytes -= facts.idle_bytes;
    work.fp8 = work.fp8 && facts.fp8;
    used.insert(facts.reads.begin(), facts.reads.end());
    used.insert(facts.writes.begin(), facts.writes.end());
  }
  for (const TensorSpec& each : tensors) {
    if (!used.contains(each.name) || each.use == Use::intermediate) continue;
    work.bytes += static_cast<double>(stacked(each.operand).size()) * bytes_of(each.operand.type);
  }
  return work;
}

Sample Step::sample(const TensorCore& /*core*/) const {
  throw std::logic_error("the " + facts().kernel + " has no error of its own to predict");
}

Verdict judge_by(const Step::Judge& judge, Claim claim) {
  if (claim.required != Match::none) return judge(claim);
  claim.required = Match::bounded;
  if (!claim.tolerance) return judge(claim);
  claim.tolerance->alone = claim.is_proven = true;
  claim.representable.reset();
  Verdict verdict = judge(claim);
  verdict.accuracy->match = Match::none;
  verdict.accuracy->arithmetic = "tolerance";
  verdict.notes.insert(verdict.notes.begin(), "judged by the tolerance alone");
  return verdict;
}

Verdict predict(const Step& step, int sm) {
  const TensorCore core = tensor_core_of(sm);
  const Sample sample = step.sample(core);
  Claim claim = sample.step->claim({.core = core, .is_proven = true});
  const bool needs_baseline = claim.tolerance && claim.tolerance->against == Against::cublaslt;
  if (needs_baseline) claim.baseline = sample.tensors.find("out");
  Verdict verdict =
      sample.step->judge(sample.backend ? *sample.backend : host_backend(), sample.tensors)(claim);
  std::vector<std::string>& notes = verdict.notes;
  if (needs_baseline) notes.emplace_back("the tolerance against `cublaslt` needs a GPU, and was not tested");
  for (const std::string& part : sample.parts) notes.push_back("predicted from " + part);
  notes.insert(notes.end(), sample.notes.begin(), sample.notes.end());
  verdict.sampled = !sample.parts.empty();
  return verdict;
}

StepOffer deferred(StepOffer offer) {
  offer.variant.clear();
  offer.is_deferred = true;
  offer.collect =
      std::exchange(offer.bind, [](const Tensors&, void*) -> Launch { return [](CUstream_st*) {}; });
  return offer;
}

}  // namespace fp8bench
