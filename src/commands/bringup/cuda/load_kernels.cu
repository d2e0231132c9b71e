#include "commands/bringup/cuda/load_kernels.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/ptx/special_registers.cuh"

namespace fp8bench::bringup {
namespace {

constexpr int kCheckThreads = 256;
constexpr int kMostSms = 1024;
constexpr std::uint64_t kLongestHoldNs = 200'000'000;

__global__ void check_words(uint4* result, const uint4* expected, std::size_t words, unsigned poison,
                            unsigned long long* mismatches) {
  const std::size_t at = std::size_t{blockIdx.x} * kCheckThreads + threadIdx.x;
  if (at >= words) return;
  const uint4 found = result[at], right = expected[at];
  result[at] = make_uint4(poison, poison, poison, poison);
  if (found.x != right.x || found.y != right.y || found.z != right.z || found.w != right.w)
    atomicAdd(mismatches, 1ULL);
}

// Each block lingers, so that the blocks spread over all SMs that are free.
__global__ void inject(std::uint8_t* result, int sm) {
  constexpr unsigned kLingerNs = 5000;
  const std::uint64_t end_ns = ptx::timer_ns() + kLingerNs;
  if (ptx::sm_id() == sm) result[blockIdx.x] ^= 1U;
  while (ptx::timer_ns() < end_ns) __nanosleep(kLingerNs / 4);
}

struct SmSet {
  unsigned words[kMostSms / 32];
};

// One block for each SM. None leaves before all have arrived, or another could take its place.
__global__ void hold(const SmSet held, HoldSignals* signals, HoldCounters* counters) {
  unsigned* arrivals = &counters->arrivals;
  const std::uint64_t end_ns = ptx::timer_ns() + kLongestHoldNs;
  const auto wait_until = [&](const auto& done) {
    while (!done() && ptx::timer_ns() < end_ns) __nanosleep(2000);
    if (!done()) signals->expired = 1;
  };
  if (atomicAdd(arrivals, 1U) + 1 == gridDim.x) signals->placed = 1;
  __threadfence_system();
  wait_until([&] { return atomicAdd(arrivals, 0U) == gridDim.x; });
  const int sm = ptx::sm_id() % kMostSms;
  if ((held.words[sm / 32] >> sm % 32 & 1U) == 0) return;
  // One block polls the host and tells the others. If all polled it, they would slow the load down.
  if (atomicAdd(&counters->holders, 1U) > 0)
    return wait_until([&] { return atomicAdd(&counters->released, 0U) != 0; });
  wait_until([&] { return signals->released != 0; });
  atomicExch(&counters->released, 1U);
}

// Launches one block on each SM that is free.
template <class... Parameters>
void fill_sms(void (*kernel)(Parameters...), const DeviceLimits& device, cudaStream_t stream,
              Parameters... arguments) {
  constexpr const char* kDoing = "placing a block on each SM";
  cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  device.shared_bytes_per_block),
             kDoing);
  kernel<<<device.sm_count, 1, device.shared_bytes_per_block, stream>>>(arguments...);
  cuda_check(cudaGetLastError(), kDoing);
}

}  // namespace

void enqueue_check(std::uint8_t* result, const std::uint8_t* expected, std::size_t bytes, int poison,
                   unsigned long long* mismatches, cudaStream_t stream) {
  const std::size_t words = bytes / sizeof(uint4);
  check_words<<<static_cast<unsigned>(ceil_div(words, kCheckThreads)), kCheckThreads, 0, stream>>>(
      reinterpret_cast<uint4*>(result), reinterpret_cast<const uint4*>(expected), words, poison * 0x01010101U,
      mismatches);
  cuda_check(cudaGetLastError(), "checking a load's result");
}

void enqueue_injection(std::uint8_t* result, int sm, const DeviceLimits& device, cudaStream_t stream) {
  fill_sms(inject, device, stream, result, sm);
}

void enqueue_hold(const std::vector<bool>& held, HoldSignals* signals, HoldCounters* counters,
                  const DeviceLimits& device, cudaStream_t stream) {
  SmSet set{};
  for (std::size_t sm = 0; sm < held.size() && sm < kMostSms; ++sm)
    set.words[sm / 32] |= unsigned{held[sm]} << sm % 32;
  fill_sms(hold, device, stream, set, signals, counters);
}

}  // namespace fp8bench::bringup
