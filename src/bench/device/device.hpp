// The GPUs of this machine, and the versions of the tool and its libraries.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/catalog.hpp"
#include "report/record/record.hpp"

namespace fp8bench {

struct Gpu {
  int index = 0;
  DeviceInfo info;  // without ceilings
  DeviceLimits limits;
  std::string pci_address;  // such as "0000:18:00.0"
  std::int64_t memory_bytes = 0;
  double max_sm_clock_mhz = 0;
  double reported_memory_gbps = 0;  // from which limits.peak_memory_gbps is corrected

  [[nodiscard]] bool has_fp8() const { return info.sm >= 89; }
};

struct GpuList {
  std::vector<Gpu> gpus;  // every visible one, with or without FP8
  std::string why_none;   // where there is none: the cause and the remedy
};

// What can be allocated on a GPU that shares the host's memory. CUDA's figure leaves out the page cache,
// which the kernel gives up on demand. `meminfo` is the text of /proc/meminfo.
std::size_t free_shared_bytes(std::size_t by_cuda, std::string_view meminfo);

// Initializes CUDA, which a forked child cannot use afterwards.
GpuList list_gpus();

// `selector` is an index, a UUID or the start of one, or "auto" for the first GPU with FP8. Throws CannotRun
// with the cause if that GPU is missing or has no FP8.
Gpu find_gpu(const GpuList& list, const std::string& selector);

// Sends this thread's CUDA calls to `gpu`.
void use_gpu(const Gpu& gpu);

// It needs no GPU, and leaves the version of cuBLASLt empty.
ToolInfo tool_info();

}  // namespace fp8bench
