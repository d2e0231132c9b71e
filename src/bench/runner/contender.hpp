// Whatever can be checked and raced: our kernels, a library, a user's plug-in. Each has one row in a case.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bench/device/device.hpp"
#include "ops/step.hpp"

namespace fp8bench {

// Lets a contender try offers for a step, behind the steps before it. One that throws is wrong and takes for
// ever.
class Tuner {
 public:
  virtual ~Tuner() = default;

  virtual bool is_right(const StepOffer& offer) = 0;
  // On every copy of the tensors, and back to back: one with a race between its blocks can be right once.
  virtual bool stays_right(const StepOffer& offer) = 0;
  // From one brief sample each, in units of the reference's, since the clock drifts.
  virtual std::vector<double> rough_times(const std::vector<StepOffer>& offers,
                                          const StepOffer& reference) = 0;
  // Those that can be launched, fastest first, timed as in the race.
  virtual std::vector<StepOffer> ranked(const std::vector<StepOffer>& offers) = 0;
  // What rough times have cost so far.
  [[nodiscard]] virtual double gpu_s() const = 0;
  virtual bool finds_another_process() = 0;
};

// How far a contender may go in choosing its offer.
enum class Effort : std::uint8_t { none, check, time, search };

struct OfferRequest {
  const Step& step;
  const Tensors& tensors;  // the first copy
  const Gpu& gpu;
  const TimingMethod& method;
  LaunchOptions options;
  Effort effort = Effort::none;
  std::string pinned;                   // the variant that ran this step in a baseline report
  const StepOffer* baseline = nullptr;  // the case's baseline's offer, once that has been found right
  Tuner& tuner;
  const Case& spec;
  const Pipeline& pipeline;
};

// Thrown by a first launch in place of a refusal, where a contender cannot tell sooner.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Contender {
 public:
  Contender(std::string name, Row::Role part, std::string why_not = "")
      : kernel(std::move(name)), role(part), refusal(std::move(why_not)) {}
  virtual ~Contender() = default;

  // Adds the tensors that it needs, and returns the steps by which it gets the case's result: usually the
  // pipeline's own, but several may be fused.
  [[nodiscard]] virtual Steps join(Pipeline& pipeline) const { return pipeline.steps; }
  // Whether it has a kernel of this kind. Where it has none, ours stands in, and the row gets the note.
  [[nodiscard]] virtual bool takes(const Step& step) const = 0;
  // Whether it has one kernel for all of the operation's steps. It is then asked for an offer for each.
  [[nodiscard]] virtual bool takes_whole(const std::string& /*op*/) const { return false; }
  [[nodiscard]] virtual std::string stand_in_note(const StepFacts& step) const {
    return "the " + step.kernel + " is fp8bench's";
  }
  [[nodiscard]] virtual StepOffer offer(const OfferRequest& request) const = 0;
  // How long it may take in each case to compile and tune its kernels.
  [[nodiscard]] virtual double compile_limit_s() const { return 0; }

  // Of the files that a plug-in was loaded from.
  [[nodiscard]] virtual std::string content_digest() const { return ""; }

  // What a plug-in's variant stands for.
  [[nodiscard]] virtual JsonText variant_value() const { return {}; }

  const std::string kernel;  // its name in reports
  const Row::Role role;
  const std::string refusal;  // why it is skipped, where that is known without a GPU
};

using Contenders = std::vector<std::shared_ptr<const Contender>>;

}  // namespace fp8bench
