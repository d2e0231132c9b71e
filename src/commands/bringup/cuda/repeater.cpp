#include "commands/bringup/cuda/repeater.hpp"

#include "base/os/clock.hpp"
#include "commands/bringup/cuda/load_kernels.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench::bringup {
namespace {

constexpr const char* kRunning = "running a load";
constexpr const char* kHolding = "keeping a load off some SMs";

}  // namespace

Repeater::Repeater(const PassedWork& work, const DeviceLimits& device, std::optional<int> injected_sm)
    : device_(device) {
  for (const std::span<std::uint8_t> result : work.results) {
    const DeviceBuffer& copy = expected_.emplace_back(result.size());
    cuda_check(cudaMemcpy(copy.data(), result.data(), result.size(), cudaMemcpyDeviceToDevice), kRunning);
    cuda_check(cudaMemset(result.data(), kPoisonByte, result.size()), kRunning);
  }
  take_mismatches();
  const auto batch = [&](cudaStream_t stream) {
    for (int pass = 0; pass < kPassesInBatch; ++pass) {
      work.launch(stream);
      if (injected_sm) enqueue_injection(work.results.front().data(), *injected_sm, device, stream);
      for (std::size_t index = 0; index < expected_.size(); ++index) {
        enqueue_check(work.results[index].data(), expected_[index].data(), expected_[index].bytes(),
                      kPoisonByte, mismatches_.data<unsigned long long>(), stream);
      }
    }
  };
  batch_ = capture_graph(batch, stream_.get());
}

void Repeater::enqueue_batch() { cuda_check(cudaGraphLaunch(batch_.get(), stream_.get()), kRunning); }

// One batch waits while another runs, so the load has no gaps.
std::int64_t Repeater::run(double seconds) {
  const double end_s = steady_seconds() + seconds;
  const Event begun = make_event();
  std::int64_t passes = 0;
  do {
    cuda_check(cudaEventRecord(begun.get(), stream_.get()), kRunning);
    enqueue_batch();
    passes += kPassesInBatch;
    cuda_check(cudaEventSynchronize(begun.get()), kRunning);
  } while (steady_seconds() < end_s);
  cuda_check(cudaStreamSynchronize(stream_.get()), kRunning);
  return passes;
}

std::int64_t Repeater::take_mismatches() {
  const unsigned long long count = download(mismatches_.data<unsigned long long>(), 1).front();
  upload(mismatches_.data<unsigned long long>(), {0ULL});
  return static_cast<std::int64_t>(count);
}

Repeater::Hold Repeater::make_hold() {
  void* pinned = nullptr;
  cuda_check(cudaMallocHost(&pinned, sizeof(HoldSignals)), kHolding);
  return {Owned<void*, cudaFreeHost>(pinned), DeviceBuffer(sizeof(HoldCounters)), make_stream()};
}

bool Repeater::is_wrong_without(const std::vector<bool>& held) {
  if (!hold_) hold_ = make_hold();
  auto* signals = new (hold_->signals.get()) HoldSignals{};
  cudaStream_t holding = hold_->stream.get();
  upload(hold_->counters.data<HoldCounters>(), {HoldCounters{}});
  enqueue_hold(held, signals, hold_->counters.data<HoldCounters>(), device_, holding);
  while (signals->placed == 0 && cudaStreamQuery(holding) == cudaErrorNotReady) {
  }
  enqueue_batch();
  cuda_check(cudaStreamSynchronize(stream_.get()), kHolding);
  signals->released = 1;
  cuda_check(cudaStreamSynchronize(holding), kHolding);
  return take_mismatches() > 0 && signals->expired == 0;
}

}  // namespace fp8bench::bringup
