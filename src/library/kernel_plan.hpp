// The kernels for one request on one kind of GPU, and the layout of their workspace. It never changes, so
// threads may share it.
#pragma once

#include "library/slots.hpp"

namespace fp8bench {

struct Promises {
  bool constant_weights = false;
  bool kept_workspace = false;
};

class KernelPlan {
 public:
  // Throws InputError for a bad request, before it asks for the device. Throws CannotRun where that has no
  // kernel for it.
  KernelPlan(const Request& request, Promises promises, const std::function<DeviceLimits()>& device);

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] const std::string& variant() const { return variant_; }
  // Whether its first kernel may start before the previous one in the stream has ended.
  [[nodiscard]] bool starts_early() const { return starts_early_; }

  // Throws InputError for unfit pointers, and then enqueues nothing.
  void launch(void* const* data, void* workspace, CUstream_st* stream) const;
  // The same kernels on made-up addresses, for a capture that is never run.
  void pretend(CUstream_st* stream) const;

 private:
  struct Range {
    std::size_t offset;
    std::size_t bytes;
  };
  struct PlacedOffer {
    StepOffer offer;
    std::size_t offset;
  };

  std::size_t reserve(std::size_t bytes);
  void pick_kernels(const Pipeline& pipeline, const DeviceLimits& device);
  void place_workspaces(bool kept);
  void place_tensors(const Pipeline& pipeline);
  [[nodiscard]] std::vector<Launch> bind(void* const* data, std::uint8_t* workspace) const;
  [[nodiscard]] const std::vector<Launch>& bound(void* const* data, void* workspace) const;

  std::uint64_t serial_;  // no two plans have the same, and none has 0
  std::vector<Slot> slots_;
  std::vector<PlacedOffer> kernels_;
  std::vector<Range> cleared_;
  Tensors tensors_;                                          // without their data
  std::map<std::string, std::size_t, std::less<>> offsets_;  // of the tensors that lie in the workspace
  std::size_t workspace_bytes_ = 0;
  std::string variant_;
  bool starts_early_ = false;
};

}  // namespace fp8bench
