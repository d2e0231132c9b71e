// Trials of offers for one step, outside the race.
#pragma once

#include "bench/runner/contender.hpp"
#include "bench/runner/cuda/checker.hpp"
#include "bench/runner/cuda/race.hpp"

namespace fp8bench {

class GpuTuner : public Tuner {
 public:
  // `before` has the steps before this one, and names who is to blame for a fault.
  GpuTuner(LaunchSequence before, std::shared_ptr<const Step> step, const CaseMemory& memory,
           Checker& checker, const Instruments& instruments, CacheState cache)
      : before_(std::move(before)),
        step_(std::move(step)),
        memory_(memory),
        checker_(checker),
        instruments_(instruments),
        cache_(cache) {}

  bool is_right(const StepOffer& offer) override;
  bool stays_right(const StepOffer& offer) override;
  std::vector<double> rough_times(const std::vector<StepOffer>& offers, const StepOffer& reference) override;
  std::vector<StepOffer> ranked(const std::vector<StepOffer>& offers) override;
  [[nodiscard]] double gpu_s() const override { return gpu_s_; }
  bool finds_another_process() override { return instruments_.watch.finds_another_process(); }

 private:
  [[nodiscard]] LaunchSequence with(const StepOffer& offer) const;
  // The offer behind only the step before it, since earlier ones would drown its time. They run once, at
  // first.
  LaunchSequence timed_part(const StepOffer& offer);
  // Without a graph if the offer cannot be launched.
  [[nodiscard]] Replay record(const StepOffer& offer, int launches, bool from_first_step = false);
  // How many launches of the offer last about `target_us`; 0 if it cannot be launched.
  int launches_for(const StepOffer& offer, double target_us, int unit);

  LaunchSequence before_;
  std::shared_ptr<const Step> step_;
  const CaseMemory& memory_;
  Checker& checker_;
  const Instruments& instruments_;
  CacheState cache_;
  int rough_launches_ = 0;
  double gpu_s_ = 0;
  bool has_earlier_results_ = false;
};

}  // namespace fp8bench
