// A case's tensors in GPU memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/device/cuda/resources.hpp"
#include "bench/runner/layout.hpp"

namespace fp8bench {

// The block of GPU memory that one case after another is laid out in.
class Arena {
 public:
  // Where a buffer lies moves a short kernel's time by a few percent. So this takes the memory for small
  // cases and workspaces before any contender allocates its own, and they lie alike whoever runs.
  void claim_places();

  // One of those workspaces that nobody holds, or null.
  [[nodiscard]] std::shared_ptr<DeviceBuffer> idle_workspace() const;

  // Throws OutOfDeviceMemory, with the size needed, unless there is room for `bytes` and for checking.
  std::uint8_t* reserve(double bytes);
  // Room for a 64-bit count or digest for each of `count` things, zeroed.
  std::uint64_t* tallies(std::size_t count);

 private:
  DeviceBuffer block_;
  DeviceBuffer tallies_;
  std::vector<std::shared_ptr<DeviceBuffer>> workspaces_;
};

// Bytes of a fence that a kernel has written.
struct Breach {
  std::string place;
  std::uint64_t bytes = 0;
  Spot first;
};

class CaseMemory {
 public:
  // Fills every copy.
  CaseMemory(Layout layout, Arena& arena);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Tensors& tensors(int copy = 0) const { return copies_[copy]; }
  // For every row of the case.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  // Fills the results and their fences, in the first `copies`, with kPoisonByte.
  void poison(int copies) const;
  // A hash of each copy's results and fences.
  [[nodiscard]] std::vector<std::uint64_t> result_digests(int copies) const;
  // A hash of those among the named tensors that a kernel has written.
  [[nodiscard]] std::uint64_t digest_of_written(const std::vector<std::string>& names, int copy) const;
  [[nodiscard]] std::vector<Breach> breaches(const std::vector<Fence>& fences, int copy) const;
  // Makes the inputs again if a kernel has changed any of them, and returns the first byte that it had.
  std::optional<Spot> repair_inputs();

  // Both put other values in place: `tensors` differ from the layout's only in how they are filled.
  void refill(const std::vector<TensorSpec>& tensors);
  // Only in the last copy, whose results stay as they are, and in the originals.
  void refill_last(const std::vector<TensorSpec>& tensors);

 private:
  void require_same_places(const std::vector<TensorSpec>& tensors) const;
  void fill();
  void fill_copy(const std::vector<TensorSpec>& tensors, int copy);
  [[nodiscard]] std::vector<std::uint64_t> input_digests() const;

  Layout layout_;
  Arena& arena_;
  std::uint8_t* memory_;
  std::vector<Tensors> copies_;
  std::vector<TensorSpec> of_last_copy_;  // where that has other values than the rest
  std::vector<std::string> notes_;
  std::vector<std::uint64_t> intact_digests_;
};

}  // namespace fp8bench
