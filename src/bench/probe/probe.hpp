// Learns from a GPU how each of its ways to multiply FP8 adds, and holds that against what is known of it.
#pragma once

#include <string>
#include <vector>

#include "bench/device/device.hpp"
#include "numerics/probe/identify.hpp"
#include "report/record/ruling.hpp"

namespace fp8bench {

struct ProbedPath {
  TensorCore known;  // says which instruction it is
  Identification found;
  std::string why_not;  // it could not be run

  [[nodiscard]] bool agrees() const { return found.core && found.core->text() == known.text(); }
  // A GPU fails where it contradicts a verified model. An arithmetic that stays unknown is undecided.
  [[nodiscard]] Ruling ruling() const {
    if (known.verified() && why_not.empty()) return agrees() ? Ruling::passed : Ruling::failed;
    return found.core ? Ruling::passed : Ruling::undecided;
  }
  // What that means for the checks, as a sentence.
  [[nodiscard]] std::string outcome() const;
};

struct TensorCorePath {
  Instruction instruction;
  CoreProduct multiply;  // throws CannotRun where the path is not there
};

// cuBLASLt's, FP8 `mma.sync`, and the portable GEMM's where that is another. Selects the GPU.
std::vector<TensorCorePath> tensor_core_paths(const Gpu& gpu);

std::vector<ProbedPath> probe_paths(int sm, const std::vector<TensorCorePath>& paths);

// Whether a run on this GPU would rest on a model that is not verified.
bool needs_probing(const DeviceLimits& device);

// What a report records: the numbers that were found where no verified model has the say.
ProbedCores learned_cores(const std::vector<ProbedPath>& paths);

}  // namespace fp8bench
