#include "commands/bringup/cuda/copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/device/device.hpp"
#include "commands/bringup/cuda/tested_memory.hpp"
#include "commands/bringup/examine.hpp"

namespace fp8bench::bringup {
namespace {

constexpr std::int64_t kCopyBytes = 32 * kPageBytes;
// GPUs may share a switch or the host's memory, so the best of many short copies counts.
constexpr int kHostCopies = 16;
constexpr int kPeerCopies = 4;

// Raises `best` to this copy's rate.
void timed_copy(
    void* to, const void* from, std::optional<double>& best,
    const std::function<void()>& while_busy = [] {}) {
  constexpr const char* kDoing = "copying over a link";
  const auto copy = [&](cudaStream_t stream) {
    cuda_check(cudaMemcpyAsync(to, from, kCopyBytes, cudaMemcpyDefault, stream), kDoing);
  };
  const double seconds = timed_seconds(copy, nullptr, while_busy, kDoing);
  best = std::max(best.value_or(0), std::round(kCopyBytes / (1e8 * seconds)) / 10);
}

void erase(const TestedMemory& memory) {
  cuda_check(cudaMemset(memory.data(), 0, memory.bytes()), "clearing a copy's target");
  cuda_check(cudaDeviceSynchronize(), "clearing a copy's target");
}

void note_errors(const TestedMemory& target, const std::string& way, Links& links) {
  if (const std::int64_t words = target.findings().wrong_words; words > 0)
    links.wrong_copies.push_back(fmt::format("{} words arrived wrong in copies {}", words, way));
}

// Without direct access, the driver copies through the host.
void allow_access(const Gpu& peer) {
  if (cudaDeviceEnablePeerAccess(peer.index, 0) != cudaSuccess) cudaGetLastError();
}

void copy_between(GpuRecord& sender, GpuRecord& receiver, const GpuList& list, std::int64_t seed) {
  const Gpu from = find_gpu(list, sender.inventory.uuid), to = find_gpu(list, receiver.inventory.uuid);
  use_gpu(to);
  TestedMemory target(kCopyBytes, seed);
  use_gpu(from);
  allow_access(to);
  TestedMemory source(kCopyBytes, seed);
  for (int copy = 0; copy < kPeerCopies; ++copy) {
    use_gpu(to);
    erase(target);
    use_gpu(from);
    timed_copy(target.data(), source.data(), sender.links.value().to_peer_gbps);
    source.sweep();
    use_gpu(to);
    target.sweep();
  }
  note_errors(target, fmt::format("from GPU {}", from.index), receiver.links.value());
}

}  // namespace

void copy_through_host(Links& links, std::int64_t seed, const std::function<void()>& while_busy) {
  void* pinned = nullptr;
  if (cudaMallocHost(&pinned, kCopyBytes) != cudaSuccess) {
    cudaGetLastError();
    return;
  }
  const Owned<void*, cudaFreeHost> host(pinned);
  TestedMemory memory(kCopyBytes, seed);
  for (int copy = 0; copy < kHostCopies; ++copy) {
    timed_copy(pinned, memory.data(), links.to_host_gbps, while_busy);
    erase(memory);
    timed_copy(memory.data(), pinned, links.from_host_gbps, while_busy);
    memory.sweep();
  }
  note_errors(memory, "to the host and back", links);
}

void copy_between_gpus(std::vector<GpuRecord>& gpus, std::int64_t seed) {
  const GpuList list = list_gpus();
  for (GpuRecord& sender : gpus) {
    for (GpuRecord& receiver : gpus) {
      if (&sender == &receiver || sender.ending != Ending::finished || receiver.ending != Ending::finished)
        continue;
      try {
        copy_between(sender, receiver, list, ++seed);
      } catch (const OutOfDeviceMemory&) {
        // That is no fault of the link, which then stays untested.
      }
    }
  }
}

}  // namespace fp8bench::bringup
