// Trials of offers for one step, outside the race.
#pragma once

#include "bench/contender.hpp"
#include "bench/cuda/checker.hpp"
#include "bench/cuda/race.hpp"

namespace fp8bench {

class GpuWorkshop : public Workshop {
 public:
  // `before` has the steps before this one, and names who is to blame for a fault.
  GpuWorkshop(Entrant before, std::shared_ptr<const Step> step, const CaseMemory& memory, Checker& checker,
              const Track& track, CacheState cache)
      : before_(std::move(before)),
        step_(std::move(step)),
        memory_(memory),
        checker_(checker),
        track_(track),
        cache_(cache) {}

  bool is_right(const StepOffer& offer) override;
  bool stays_right(const StepOffer& offer) override;
  std::vector<double> rough_times(const std::vector<StepOffer>& offers, const StepOffer& yardstick) override;
  std::vector<StepOffer> ranked(const std::vector<StepOffer>& offers) override;
  [[nodiscard]] double gpu_s() const override { return gpu_s_; }
  bool finds_another_process() override { return track_.watch.finds_another_process(); }

 private:
  [[nodiscard]] Entrant with(const StepOffer& offer) const;
  // The offer behind only the step before it, since earlier ones would drown its time. They run once, at
  // first.
  Entrant timed_part(const StepOffer& offer);
  // Without a graph if the offer cannot be launched.
  [[nodiscard]] Replay record(const StepOffer& offer, int launches, bool from_first_step = false);
  // How many launches of the offer last about `target_us`; 0 if it cannot be launched.
  int launches_for(const StepOffer& offer, double target_us, int unit);

  Entrant before_;
  std::shared_ptr<const Step> step_;
  const CaseMemory& memory_;
  Checker& checker_;
  const Track& track_;
  CacheState cache_;
  int rough_launches_ = 0;
  double gpu_s_ = 0;
  bool has_earlier_results_ = false;
};

}  // namespace fp8bench
