#include "numerics/backend/cuda/lanes.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <mutex>
#include <optional>

#include "base/os/parallel.hpp"
#include "kernels/cuda_check.hpp"

namespace fp8bench::lane {
namespace {

constexpr int64_t kMostLanes = 8;  // as many as a GPU has queues by default

struct Share {
  int sms = 0;
  std::size_t bytes = 0;
};

// Set while the thread is one of several lanes.
thread_local std::optional<Share> own_share;

struct Sharing {
  explicit Sharing(const Share& share) { own_share = share; }
  ~Sharing() { own_share.reset(); }
};

int current_gpu() {
  int gpu = 0;
  cuda_check(cudaGetDevice(&gpu), "asking for the current GPU");
  return gpu;
}

// By GPU. The default pool may be in use by the program that has loaded us.
std::map<int, cudaMemPool_t> pools;
std::mutex pools_mutex;

cudaMemPool_t memory_pool() {
  const int gpu = current_gpu();
  const std::lock_guard lock(pools_mutex);
  cudaMemPool_t& pool = pools[gpu];
  if (pool != nullptr) return pool;
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, gpu}};
  cuda_check(cudaMemPoolCreate(&pool, &properties), "creating the reference's pool of memory");
  std::uint64_t kept_bytes = std::numeric_limits<std::uint64_t>::max();
  cuda_check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
             "creating the reference's pool of memory");
  return pool;
}

std::uint64_t pool_bytes(cudaMemPoolAttr which) {
  std::uint64_t bytes = 0;
  cuda_check(cudaMemPoolGetAttribute(memory_pool(), which, &bytes), "asking for the free memory");
  return bytes;
}

void give_back(void* memory) {
  if (!own_share) cudaDeviceSynchronize();  // a kernel on any stream may still use it
  cudaFreeAsync(memory, cudaStreamPerThread);
}

}  // namespace

void spread(int64_t count, const std::function<void(int64_t)>& task) {
  const int64_t lanes = std::min(count, kMostLanes);
  if (own_share || lanes < 2) {
    for (int64_t index = 0; index < count; ++index) task(index);
    return;
  }
  wait_for_earlier_work();
  const int gpu = current_gpu();
  const Share share{static_cast<int>(share_of_sms() / lanes), share_of_memory() / lanes};
  std::atomic<int64_t> next = 0;
  in_parallel(lanes, [&](int64_t /*lane*/) {
    cuda_check(cudaSetDevice(gpu), "opening the GPU");
    const Sharing sharing(share);
    for (int64_t index = next++; index < count; index = next++) task(index);
  });
}

void wait_for_earlier_work() {
  if (!own_share) cuda_check(cudaDeviceSynchronize(), "waiting for the GPU");
}

Memory allocate(std::size_t bytes) {
  void* memory = nullptr;
  cuda_check(
      cudaMallocFromPoolAsync(&memory, std::max<std::size_t>(bytes, 1), memory_pool(), cudaStreamPerThread),
      "allocating memory for the reference");
  return {memory, give_back};
}

void release_memory() {
  cudaDeviceSynchronize();
  const std::lock_guard lock(pools_mutex);
  for (const auto& [gpu, pool] : pools) cudaMemPoolTrimTo(pool, 0);
}

void copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  cuda_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread),
             "copying for the reference");
  cuda_check(cudaStreamSynchronize(cudaStreamPerThread), "copying for the reference");
}

int share_of_sms() {
  if (own_share) return own_share->sms;
  int count = 0;
  cuda_check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, current_gpu()),
             "counting the SMs");
  return count;
}

std::size_t share_of_memory() {
  if (own_share) return own_share->bytes;
  std::size_t free = 0;
  std::size_t total = 0;
  cuda_check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free + pool_bytes(cudaMemPoolAttrReservedMemCurrent) - pool_bytes(cudaMemPoolAttrUsedMemCurrent);
}

}  // namespace fp8bench::lane
