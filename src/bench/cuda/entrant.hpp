// A contender's offers for all the steps of a case, ready to be launched.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/cuda/memory.hpp"
#include "ops/step.hpp"

namespace fp8bench {

struct Entrant {
  std::string kernel;  // who is to blame for a fault
  bool is_yardstick = false;
  Steps steps;
  std::vector<StepOffer> offers;  // one for each step
  std::vector<std::shared_ptr<DeviceBuffer>> workspaces;

  void add(std::shared_ptr<const Step> step, StepOffer offer);
  // Such as "QUANTIZER+GEMM".
  [[nodiscard]] std::string variant() const;
  // A launch of all the steps for each of the first `copies`.
  [[nodiscard]] std::vector<Launch> rotation(const CaseMemory& memory, int copies) const;
};

}  // namespace fp8bench
