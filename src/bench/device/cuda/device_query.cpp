// Asks the CUDA runtime for the facts of device/device.hpp.
#include <fmt/format.h>

#include <cstdlib>

#include "bench/device/device.hpp"
#include "bench/device/nvml.hpp"
#include "bench/device/version.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/device.hpp"
#include "kernels/why_no_gpu.hpp"

namespace fp8bench {
namespace {

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int index = 0; index < 16; ++index) {
    if (index == 0 || index == 4 || index == 6 || index == 8 || index == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[index]));
  }
  return text;
}

Gpu query_gpu(int index) {
  cudaDeviceProp device{};
  cuda_check(cudaGetDeviceProperties(&device, index), "reading a GPU's properties");
  DeviceLimits limits = device_limits(index);
  // Tests make a GPU pass for one that nobody has at hand.
  if (const char* pretended = std::getenv("FP8BENCH_TEST_SM"))
    limits.sm = static_cast<int>(std::strtol(pretended, nullptr, 10));
  const std::string uuid = uuid_text(device.uuid);
  int clock_khz = 0;
  cuda_check(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, index), "reading a GPU's properties");
  return {
      .index = index,
      .info = {.name = device.name,
               .sm = limits.sm,
               .sm_count = device.multiProcessorCount,
               .uuid = uuid,
               .driver = nvml_driver_version(),
               .power_limit_w = NvmlDevice(uuid).power_limit_w()},
      .limits = limits,
      .pci_address =
          fmt::format("{:04x}:{:02x}:{:02x}.0", device.pciDomainID, device.pciBusID, device.pciDeviceID),
      .memory_bytes = static_cast<int64_t>(device.totalGlobalMem),
      .max_sm_clock_mhz = clock_khz / 1e3,
      .reported_memory_gbps = reported_memory_gbps(index),
  };
}

}  // namespace

GpuList list_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) return {.why_none = why_no_gpu(status)};
  GpuList list;
  for (int index = 0; index < count; ++index) list.gpus.push_back(query_gpu(index));
  return list;
}

void use_gpu(const Gpu& gpu) { cuda_check(cudaSetDevice(gpu.index), "opening the GPU"); }

ToolInfo tool_info() {
  ToolInfo tool = build_version();
  tool.cuda = cuda_version_text(CUDART_VERSION);
  return tool;
}

}  // namespace fp8bench
