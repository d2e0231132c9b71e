// Launches a sequence on poisoned results, and has each step judge what it wrote.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "bench/runner/cuda/sequence.hpp"
#include "bench/runner/runner.hpp"
#include "formats/dump/writer.hpp"

namespace fp8bench {

struct Finding {
  Verdict verdict;
  // Set where a step has wrong values. It adds them to a dump, until the tensors are next written.
  std::function<void(DumpWriter&)> save;

  [[nodiscard]] bool passed() const { return verdict.status == Status::pass; }
};

// One for a case. It keeps the references it is given.
class Checker {
 public:
  Checker(CaseMemory& memory, const DeviceInfo& device, cudaStream_t stream, const NowRunning& now_running)
      : memory_(memory), device_(device), stream_(stream), now_running_(now_running) {}

  // One launch, on the first copy.
  Finding check(const LaunchSequence& sequence);
  // The same for a tuner, which has no use for the cause of a failure.
  bool passes(const LaunchSequence& sequence);
  // Work that writes every copy, such as the replay of a timed graph.
  Finding check_replay(const LaunchSequence& sequence, const Launch& replay);
  // The same work, on results that are not poisoned first. Only the last copy is judged.
  Finding check_last_copy(const LaunchSequence& sequence, const Launch& replay);

  // The result just checked becomes what a tolerance against the baseline compares with.
  void keep_as_baseline(const LaunchSequence& sequence);
  // Spares the replays of known faults, where many results are judged only for their errors.
  void look_for_no_causes() { diagnoses_ = false; }
  // For other values than the case's, of which no row reports the cost of quantizing.
  void measure_no_quantization() { measures_quantization_ = false; }

 private:
  struct Judgement {
    Verdict verdict;
    std::optional<std::size_t> wrong_step;
  };

  Finding launch_and_examine(const LaunchSequence& sequence, const Launch& launch, int first_copy,
                             int copies);
  Judgement judge(const LaunchSequence& sequence, int copy);
  const Step::Judge& judge_of(const Step& step, int copy);
  // Of the result that the sequence's offer with this index wrote, for `step` to judge.
  [[nodiscard]] Claim claim_for(const LaunchSequence& sequence, std::size_t offer, const Step& step) const;

  CaseMemory& memory_;
  const DeviceInfo& device_;
  bool diagnoses_ = true;
  bool measures_quantization_ = true;
  cudaStream_t stream_;
  const NowRunning& now_running_;
  std::optional<OwnedMatrix> baseline_;
  // With the copy and the digest of the inputs that each was made for.
  std::map<const Step*, std::pair<std::pair<int, std::uint64_t>, Step::Judge>> judges_;
  // The same bytes under the same claims get the same verdict, so each distinct result is judged once.
  std::map<std::pair<std::uint64_t, std::string>, Judgement> findings_;
};

}  // namespace fp8bench
