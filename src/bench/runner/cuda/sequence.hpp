// A contender's offers for all the steps of a case, ready to be launched.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/runner/cuda/memory.hpp"
#include "ops/step.hpp"

namespace fp8bench {

struct LaunchSequence {
  std::string kernel;  // who is to blame for a fault
  bool is_library = false;
  Steps steps;
  std::vector<StepOffer> offers;  // one for each step
  std::vector<std::shared_ptr<DeviceBuffer>> workspaces;
  std::vector<bool> foreign;          // of each step, whether it is a plug-in's
  std::optional<Match> match;         // the loosest that those may have
  std::shared_ptr<const Step> whole;  // set where the steps are all of a layer's

  // The offer gets a new workspace, unless the given one is large enough.
  void add(std::shared_ptr<const Step> step, StepOffer offer, bool is_foreign = false,
           std::shared_ptr<DeviceBuffer> workspace = nullptr);
  // Such as "QUANTIZER+GEMM".
  [[nodiscard]] std::string variant() const;
  // A launch of all the steps, or of so many at the start, for each of the first `copies`.
  [[nodiscard]] std::vector<Launch> rotation(const CaseMemory& memory, int copies,
                                             std::size_t most_steps = SIZE_MAX) const;
  // From now on, collect() fetches the results of the graph that was just recorded, whatever is recorded
  // later.
  void follow_latest_graph();
  // Enqueues the fetching of results that the launches on this copy have left elsewhere.
  void collect(const CaseMemory& memory, int copy, cudaStream_t stream) const;
};

}  // namespace fp8bench
