// How each of a caller's tensors reaches the kernels: as it lies, or by way of a copy in the workspace.
#pragma once

#include "kernels/copy.hpp"
#include "library/request.hpp"
#include "ops/step.hpp"

namespace fp8bench {

struct Slot {
  std::string name;
  std::string tensor;  // the pipeline's name for it
  bool is_written = false;
  std::size_t bytes = 0;      // from its first element to the end of its last
  std::size_t alignment = 1;  // that a launch's pointer must have
  std::optional<CopyProblem> copy;
};

// In the order of the request's tensors. Throws InputError where those are not the pipeline's.
std::vector<Slot> match_slots(const Request& request, const Pipeline& pipeline);

// Throws InputError unless each pointer is fit for its slot.
void require_pointers(const std::vector<Slot>& slots, void* const* data);

}  // namespace fp8bench
