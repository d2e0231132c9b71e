// Launches a contender on poisoned outputs, and has the reference judge what it wrote.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <tuple>

#include "gpu/cuda/entrants.hpp"
#include "gpu/runner.hpp"
#include "reference/gemm_judge.hpp"

namespace fp8bench {

struct Finding {
  Verdict verdict;
  int copy = 0;
  std::optional<Op> wrong_stage;  // set where that copy holds wrong values, which a dump can show
};

// One for a case. It keeps the references it is given.
class Checker {
 public:
  Checker(DeviceOperands& operands, int sm, cudaStream_t stream, const NowRunning& now_running)
      : operands_(operands), sm_(sm), stream_(stream), now_running_(now_running) {}

  // One launch, on the first copy.
  Finding check(const Entrant& entrant);
  // One replay of a graph that writes every copy.
  Finding check_replay(const Entrant& entrant, cudaGraphExec_t graph);

  // The result just checked becomes what a tolerance against cuBLASLt compares with.
  void keep_as_baseline();
  // Saves the wrong result just checked, and returns the file's path.
  [[nodiscard]] std::filesystem::path dump(const Entrant& entrant, const Finding& finding,
                                           const std::filesystem::path& directory) const;

 private:
  Finding launch_and_examine(const Entrant& entrant, const Launch& launch, int copies);
  Finding judge(const Entrant& entrant, int copy);
  [[nodiscard]] Verdict judge_x(int copy) const;
  Verdict judge_product(const Entrant& entrant, int copy);
  [[nodiscard]] GemmInputs product_inputs(bool half) const;
  [[nodiscard]] bool quantizes(const Entrant& entrant) const;

  DeviceOperands& operands_;
  int sm_;
  cudaStream_t stream_;
  const NowRunning& now_running_;
  std::optional<GemmJudge> fp8_judge_;
  std::optional<GemmJudge> half_judge_;
  std::optional<Matrix> baseline_;
  // The same bytes under the same claim get the same verdict, so each distinct result is judged once.
  using ResultKey = std::tuple<std::uint64_t, Role, int, bool>;  // digest, role, declared arithmetic
  std::map<ResultKey, Finding> findings_;
};

}  // namespace fp8bench
