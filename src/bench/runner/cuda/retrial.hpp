// Tries a sequence that has passed again, after changing the values of its inputs in place.
#pragma once

#include <optional>
#include <utility>

#include "bench/runner/cuda/checker.hpp"
#include "bench/runner/cuda/race.hpp"

namespace fp8bench {

// One for a case, whose own values are gone afterwards. It keeps the references it is given.
class Retrial {
 public:
  // `joined` are the contenders that have joined the case's pipeline, in that order.
  Retrial(const Case& spec, Contenders joined, CaseMemory& memory, const DeviceInfo& device,
          const Instruments& instruments)
      : spec_(spec),
        joined_(std::move(joined)),
        memory_(memory),
        device_(device),
        instruments_(instruments) {}

  // `timed` is the graph that was raced, and null where there was no race.
  Finding run(const Contender& contender, const LaunchSequence& sequence, const Replay* timed);

 private:
  // The case's tensors with other values, and each contender's steps on them.
  struct Values {
    std::vector<TensorSpec> tensors;
    std::map<const Contender*, Steps> steps;
    std::shared_ptr<const Step> whole;

    [[nodiscard]] LaunchSequence given_to(LaunchSequence sequence, const Contender& contender) const {
      sequence.steps = steps.at(&contender);
      if (sequence.whole) sequence.whole = whole;
      return sequence;
    }
  };

  // What is expected of some values serves every contender that is tried on them.
  struct Trial {
    Values values;
    Checker checker;
  };

  enum class Copies : std::uint8_t { all, last };

  [[nodiscard]] Values values(Data data, int seed_step) const;
  [[nodiscard]] Trial new_trial(Data data, int seed_step) const;
  void fill(const std::vector<TensorSpec>& tensors, Copies copies);
  void put_in_place(const Values& values, Copies copies, const LaunchSequence& sequence,
                    const Launch& replay);
  Finding on_exact_sums(const Contender& contender, const LaunchSequence& sequence, const Launch& replay);
  Finding on_many_values(const Contender& contender, const LaunchSequence& sequence, const Launch& replay);
  Finding on_old_results(const Contender& contender, const LaunchSequence& sequence, const Launch& replay);
  Finding on_one_turn(const Contender& contender, LaunchSequence sequence, const Replay& timed);
  Finding on_repeated_inputs(const LaunchSequence& sequence);

  const Case& spec_;
  Contenders joined_;
  CaseMemory& memory_;
  const DeviceInfo& device_;
  const Instruments& instruments_;
  bool by_tolerance_ = false;
  std::optional<Trial> exact_;
  int exact_seed_step_ = 0;
  bool holds_exact_values_ = false;  // in every copy
  std::optional<Trial> later_;       // for the last copy, on old results
};

}  // namespace fp8bench
