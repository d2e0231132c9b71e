// An operation is a list of steps, and each step is one primitive, such as a GEMM, on named tensors.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/core/case_fields.hpp"
#include "kernels/launch.hpp"
#include "numerics/judge/claim.hpp"
#include "ops/tensors.hpp"

namespace fp8bench {

// One way to run a step.
struct StepOffer {
  std::string variant;
  std::string refusal;  // why it cannot run; empty where it can
  std::vector<std::string> notes;
  // If set, a product must have exactly this arithmetic's bits; if not, any right result passes.
  std::optional<GemmArithmetic> arithmetic;
  // Device memory for the kernel's own use: 256-byte aligned, and zeroed once before the first launch.
  std::size_t workspace_bytes = 0;
  std::size_t scratch_bytes = 0;  // at the end of that, which need not be zeroed
  int64_t extra_rows = 0;         // that it writes after its results, within their spare rows
  // Called once for each copy of the tensors, outside any capture. If it or its closure throws, the row is an
  // error and the other contenders go on.
  std::function<Launch(const Tensors&, void* workspace)> bind;
  // Set on a search's winner. If that is wrong after timing, this is called, and the case runs again
  // unsearched.
  std::function<void()> forget;
  // Set where launches leave a result elsewhere. Its closure brings that into the tensors, and is not timed.
  std::function<Launch(const Tensors&, void* workspace)> collect;
  // Set where each launch may leave it in a new place. It returns a `collect` that keeps to the latest
  // launches.
  std::function<decltype(collect)()> collect_of_latest;
  bool is_deferred = false;  // its launches are empty, and a later step's do its work
  // Set where launches read their own form of the tensors `prepared_from`. Its closure makes that form anew,
  // in the same memory, and is not timed.
  std::function<Launch(const Tensors&, void* workspace)> prepare;
  std::vector<std::string> prepared_from;
  // What a plug-in claims beyond the case: values by key, and the match that it promises.
  std::map<std::string, std::string, std::less<>> claims;
  Match match = Match::none;
};

struct Work {
  double flop = 0;
  double bytes = 0;
  bool fp8 = true;  // the ceiling of the tensor cores is measured for FP8 only
};

// What a step does to the tensors, and how messages name it.
struct StepFacts {
  std::string kernel;  // such as "GEMM"
  std::string doing;   // such as "quantizing x"
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  double flop = 0;
  bool fp8 = true;
  // Plug-ins and dumps know the step as this operation, if as any.
  std::string op;
  std::map<std::string, std::string> aliases;  // the tensor for each of its parameters that has another name
  CaseFields fields;                           // that a plug-in sees in place of the case's
  double idle_bytes = 0;                       // of its tensors, which it has no need to touch
  std::optional<Case> as_case;                 // what a plug-in sees in place of a layer's case
  bool takes_plugins = true;

  [[nodiscard]] const std::string& tensor_for(const std::string& parameter) const {
    return aliases.contains(parameter) ? aliases.at(parameter) : parameter;
  }
  [[nodiscard]] bool touches(const std::string& tensor) const {
    return std::ranges::count(reads, tensor) + std::ranges::count(writes, tensor) > 0;
  }
};

// A step's place in a layer. The default is that of a step which is its operation.
struct Link {
  std::string title;  // such as "down GEMM"
  std::string result = "out";
  Use use = Use::output;  // of the result

  [[nodiscard]] bool in_layer() const { return !title.empty(); }
};

class GemmStep;
class Step;

// A step's tensors, small enough for the host, with the result that the model gives.
struct Sample {
  std::shared_ptr<const Step> step;  // of that size
  Tensors tensors;
  std::shared_ptr<Backend> backend;  // where the plain host's will not do
  std::vector<std::string> parts;    // what it is of the whole, such as "the busiest expert"
  std::vector<std::string> notes;
};

class Step {
 public:
  // It may keep what it expects between calls, so the step's inputs must be the same at each.
  using Judge = std::function<Verdict(const Claim&)>;

  virtual ~Step() = default;

  [[nodiscard]] virtual StepFacts facts() const = 0;
  // Every variant of our kernels: first those that can run, the planner's pick leading.
  [[nodiscard]] virtual std::vector<StepOffer> own_offers(const LaunchOptions& options) const = 0;
  // Judges the results by the inputs that the step really had. Their types, sizes and scaling are those of
  // the tensors, which need not lie as the step would lay them.
  [[nodiscard]] virtual Judge judge(Backend& backend, const Tensors& tensors) const = 0;
  // Adds what the step's case says of its results. A file has claims of its own instead.
  [[nodiscard]] virtual Claim claim(Claim known) const { return known; }
  // Only a step that can end an operation has one.
  [[nodiscard]] virtual Sample sample(const TensorCore& core) const;

  // The results are all kPoisonByte. This replaces that where it could pass for a right value.
  virtual void poison(Backend& /*backend*/, const Tensors& /*tensors*/) const {}
  // The tensors without the rows that no token fills.
  [[nodiscard]] virtual Tensors real_rows(Tensors tensors) const { return tensors; }
  // Set where the step is a product of any kind, which a library's GEMM can compute too.
  [[nodiscard]] virtual const GemmStep* product() const { return nullptr; }
};

// Every result is judged through this. Where the claim asks for no match, its tolerance alone decides, and a
// step that has none is held to the usual bound.
Verdict judge_by(const Step::Judge& judge, Claim claim);

// The errors of a step's result and of what leads to it, worked out on the host for a GPU of this SM version.
Verdict predict(const Step& step, int sm);

using Steps = std::vector<std::shared_ptr<const Step>>;

struct Pipeline {
  std::vector<TensorSpec> tensors;  // in the order in which they are filled
  Steps steps;
  // Set for a layer: all of its steps as one. That judges a kernel which does them at once, and gives the
  // error of a chain whose steps have passed.
  std::shared_ptr<const Step> whole;
  // Our offers for some steps, which hold only together and where all the others are ours as well.
  std::function<std::map<const Step*, StepOffer>(const LaunchOptions&)> shortcuts;

  // The one that gives the case's result.
  [[nodiscard]] const std::shared_ptr<const Step>& final_step() const { return whole ? whole : steps.back(); }
  // Our kernel for a step, where all the steps are ours.
  [[nodiscard]] StepOffer picked_offer(const Step& step, const LaunchOptions& options) const;
  [[nodiscard]] TensorSpec& tensor(const std::string& name);
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] bool is_empty() const;
  // Of some steps on these tensors. Bytes count each input and output once.
  [[nodiscard]] Work work_of(const Steps& some) const;
};

// What is left of an offer whose work a later step's launch does. It runs after the timing, so that its
// results can be judged, and the later step on them.
StepOffer deferred(StepOffer offer);

}  // namespace fp8bench
