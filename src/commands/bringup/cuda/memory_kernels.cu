#include "commands/bringup/cuda/memory_kernels.hpp"
#include "kernels/cuda_check.hpp"
#include "kernels/formats.hpp"

namespace fp8bench::bringup {
namespace {

constexpr int kThreads = 256;
constexpr int kLoads = 4;  // that a thread has in flight
constexpr int kWordBytes = sizeof(uint4);

struct Sweep {
  Stretch stretch;
  bool checks;
  bool writes;
  Pattern expected;
  Pattern next;
  const uint4* original;  // takes the place of `expected`
};

__device__ uint4 word_of(const Pattern& pattern, std::int64_t offset) {
  const auto half = [&](std::uint64_t address) {
    const std::uint64_t product = (address ^ pattern.key) * 0x9E3779B97F4A7C15U;
    return product ^ product >> 32 ^ (pattern.inverted ? ~0ULL : 0);
  };
  const std::uint64_t low = half(offset), high = half(offset + 8);
  return make_uint4(low, low >> 32, high, high >> 32);
}

__device__ void record(const Stretch& stretch, std::int64_t offset, std::uint32_t wrong_bits) {
  if (wrong_bits == 0) return;
  PageErrors& page = stretch.pages[offset / kPageBytes];
  const auto within = static_cast<std::uint32_t>(offset % kPageBytes);
  atomicAdd(&page.words, 1ULL);
  atomicMax(&page.from_first_to_end, static_cast<std::uint32_t>(kPageBytes) - within);
  atomicMax(&page.last, within);
  atomicOr(&page.bits, wrong_bits);
}

__global__ void __launch_bounds__(kThreads) sweep_words(const Sweep sweep) {
  const Stretch& stretch = sweep.stretch;
  auto* words = reinterpret_cast<uint4*>(stretch.memory + stretch.offset);
  const std::int64_t count = stretch.bytes / kWordBytes;
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads * kLoads + threadIdx.x;
  uint4 found[kLoads];
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    if (sweep.checks && first + load * kThreads < count)
      found[load] = __ldcs(words + first + load * kThreads);
  }
#pragma unroll
  for (int load = 0; load < kLoads; ++load) {
    const std::int64_t at = first + load * kThreads, offset = stretch.offset + at * kWordBytes;
    if (at >= count) return;
    if (sweep.writes) __stcs(words + at, word_of(sweep.next, offset));
    if (!sweep.checks) continue;
    const uint4 right = sweep.original != nullptr ? sweep.original[at] : word_of(sweep.expected, offset);
    record(stretch, offset, found[load].x ^ right.x);
    record(stretch, offset + 4, found[load].y ^ right.y);
    record(stretch, offset + 8, found[load].z ^ right.z);
    record(stretch, offset + 12, found[load].w ^ right.w);
  }
}

void launch(const Sweep& sweep) {
  if (sweep.stretch.bytes == 0) return;
  const auto blocks = static_cast<unsigned>(ceil_div(sweep.stretch.bytes, kThreads * kLoads * kWordBytes));
  sweep_words<<<blocks, kThreads>>>(sweep);
  cuda_check(cudaGetLastError(), "sweeping the memory");
}

}  // namespace

void sweep_memory(const Stretch& stretch, std::optional<Pattern> expected, std::optional<Pattern> next) {
  launch({stretch, expected.has_value(), next.has_value(), expected.value_or(Pattern{}),
          next.value_or(Pattern{}), nullptr});
}

void compare_memory(const Stretch& stretch, const std::uint8_t* original) {
  launch({stretch, true, false, {}, {}, reinterpret_cast<const uint4*>(original)});
}

}  // namespace fp8bench::bringup
