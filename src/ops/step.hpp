// An operation is a list of steps, and each step is one primitive, such as a GEMM, on named tensors.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/case_fields.hpp"
#include "core/verdict.hpp"
#include "dump/writer.hpp"
#include "kernels/launch.hpp"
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
  int64_t extra_rows = 0;  // that it writes after its results, within their spare rows
  // Called once for each copy of the tensors, outside any capture. If it or its closure throws, the row is an
  // error and the other contenders go on.
  std::function<Launch(const Tensors&, void* workspace)> bind;
  // Set on a search's winner. If that is wrong after timing, this is called, and the case runs again
  // unsearched.
  std::function<void()> forget;
  // Set where launches leave a result elsewhere. Its closure brings that into the tensors, and is not timed.
  std::function<Launch(const Tensors&, void* workspace)> collect;
};

// What is known of a step's result, beyond its bytes.
struct Origin {
  int sm = 0;
  std::optional<GemmArithmetic> arithmetic;
  bool is_yardstick = false;       // it comes from the baseline's library
  std::optional<Matrix> baseline;  // the baseline's result, where a tolerance needs it
  bool is_foreign = false;         // it comes from a plug-in, whose quantizer may divide approximately
  // The loosest match that passes. It only tightens, and a verdict says so where it cannot be checked.
  std::optional<Match> required;
  bool is_chain = false;  // of a layer: each of its steps has passed

  // `usual` is what the step asks of such a kernel anyway.
  [[nodiscard]] Match loosest(Match usual) const { return std::min(usual, required.value_or(usual)); }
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
  // How a plug-in sees the step: as this operation, with these fields in place of the case's.
  std::string op;
  std::map<std::string, std::string> aliases;  // the tensor for each of its parameters that has another name
  CaseFields fields;
  double idle_bytes = 0;        // of its tensors, which it has no need to touch
  std::optional<Case> as_case;  // what a plug-in sees in place of a layer's case
};

// A step's place in a layer. The default is that of a step which is its operation.
struct Link {
  std::string title;  // such as "down GEMM"
  std::string result = "out";
  Use use = Use::output;  // of the result

  [[nodiscard]] bool in_layer() const { return !title.empty(); }
};

class Step {
 public:
  // It may keep what it expects between calls, so the step's inputs must be the same at each.
  using Judge = std::function<Verdict(const Origin&)>;

  virtual ~Step() = default;

  [[nodiscard]] virtual StepFacts facts() const = 0;
  // Every variant of our kernels: first those that can run, the planner's pick leading.
  [[nodiscard]] virtual std::vector<StepOffer> own_offers(const LaunchOptions& options) const = 0;
  // The results are all kPoisonByte. This replaces that where it could pass for a right value.
  virtual void poison(Backend& backend, const Tensors& tensors) const = 0;
  // Judges the results by the inputs that the step really had.
  [[nodiscard]] virtual Judge judge(Backend& backend, const Tensors& tensors) const = 0;
  // Adds what `fp8bench check` needs to judge the step again, or nothing where it cannot.
  virtual void save(DumpWriter& dump, const Tensors& tensors, const Origin& origin) const = 0;
  // The errors of its result and of what leads to it, worked out on the host from a sample.
  [[nodiscard]] virtual Verdict predict(int sm) const = 0;
};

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
  [[nodiscard]] const Step& final_step() const { return whole ? *whole : *steps.back(); }
  [[nodiscard]] TensorSpec& tensor(const std::string& name);
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] bool is_empty() const;
  // Of some steps on these tensors. Bytes count each input and output once.
  [[nodiscard]] Work work_of(const Steps& some) const;
};

// A pipeline's tensors, filled, in host memory.
struct HostTensors : Tensors {
  explicit HostTensors(const Pipeline& pipeline);

  std::vector<Memory> memory;
};

// What is left of an offer whose work a later step's launch does. It runs after the timing, so that its
// results can be judged, and the later step on them.
StepOffer deferred(StepOffer offer);

}  // namespace fp8bench
