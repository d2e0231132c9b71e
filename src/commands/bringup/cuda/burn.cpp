#include "commands/bringup/cuda/burn.hpp"

#include <algorithm>
#include <cmath>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "commands/bringup/attribution.hpp"

namespace fp8bench::bringup {
namespace {

constexpr double kBatchS = 0.1;
// Two launches a pass: more would fill the driver's queue, and `while_busy` would come late.
constexpr int kMostPassesInBatch = 400;

template <class T>
T* filled(std::vector<DeviceBuffer>& owner, std::size_t count, int byte = 0) {
  const DeviceBuffer& buffer = owner.emplace_back(count * sizeof(T));
  cuda_check(cudaMemset(buffer.data(), byte, buffer.bytes()), "clearing the burn's counters");
  return buffer.data<T>();
}

}  // namespace

Burn::Burn(const BurnPlan& plan, const std::vector<BurnData>& data, std::optional<int> injected_sm)
    : plan_(plan),
      data_(data),
      injected_sm_(injected_sm),
      out_(plan.problem.m() * plan.problem.n() * sizeof(float)) {
  const std::size_t tiles = plan.tiles();
  const int slots = 2 * plan.device.sm_count + 1;  // SM ids may have gaps
  tally_ = {.slots = slots,
            .tile_sm = filled<std::uint16_t>(tally_memory_, tiles, 0xFF),
            .computed = filled<std::uint32_t>(tally_memory_, tiles * slots),
            .wrong = filled<std::uint32_t>(tally_memory_, tiles * slots),
            .first_of_tile = filled<FirstMismatch>(tally_memory_, tiles),
            .mismatches = filled<unsigned long long>(tally_memory_, 1)};
  if (plan.kind == BurnKind::portable) {
    GemmBuffers buffers = data.front().buffers();
    buffers.out = out_.data();
    library_ = CublasLt().offer({{plan.problem, buffers}});
    if (!library_.gemm) throw CannotRun("cuBLASLt cannot run the burn: " + library_.refusal);
  }
  read_inputs_from({});
  // The first launches load their kernels, which must not be timed.
  time_batch_s(2, Checking::on, [] {});
  time_batch_s(2, Checking::on, [] {});
}

void Burn::read_inputs_from(const std::vector<const std::uint8_t*>& copies) {
  checked_.clear();
  unchecked_.clear();
  const auto buffers_of = [&](std::size_t launch, const GemmProbe& probe) {
    const std::size_t set = launch % kBurnSeeds;
    GemmBuffers buffers = data_[set].buffers();
    if (!copies.empty()) {
      buffers.x = copies[2 * set];
      buffers.w = copies[2 * set + 1];
    }
    buffers.out = out_.data();
    buffers.probe = probe;
    return buffers;
  };
  const auto append = [&](std::vector<Launch>& cycle, const GemmProbe& probe) {
    const LaunchOptions options{plan_.device, /*dependent_launch=*/false};
    cycle.push_back(gemm_launch(plan_.variant, plan_.problem, buffers_of(cycle.size(), probe), options));
    if (plan_.kind == BurnKind::portable)
      cycle.push_back(
          library_.gemm->bind(library_.gemm->suggested().front(), {buffers_of(cycle.size(), {})}));
  };
  for (int pass = 0; pass < kBurnSeeds * plan_.device.sm_count; ++pass) {
    append(checked_,
           {tally_.tile_sm, rotation_of_pass(pass, plan_.device.sm_count), injected_sm_.value_or(-1)});
  }
  for (int seed = 0; seed < kBurnSeeds; ++seed) append(unchecked_, {});
}

void Burn::enqueue_pass(Checking checking) {
  const std::vector<Launch>& cycle = checking == Checking::on ? checked_ : unchecked_;
  const std::size_t launch = passes_++ % cycle.size();
  cycle[launch](stream_.get());
  if (checking == Checking::off) return;
  const int seed = static_cast<int>(launch % kBurnSeeds);
  enqueue_comparison(plan_, out_.data(), data_[seed].expected.data(), seed, tally_, stream_.get());
  ++checked_passes_;
}

double Burn::time_batch_s(int passes, Checking checking, const std::function<void()>& while_busy) {
  const auto batch = [&](cudaStream_t /*own*/) {
    for (int pass = 0; pass < passes; ++pass) enqueue_pass(checking);
  };
  const double seconds = timed_seconds(batch, stream_.get(), while_busy, "running the burn");
  pass_s_ = seconds / passes;
  return seconds;
}

double Burn::run(double seconds, Checking checking, const std::function<void()>& while_busy) {
  const double end_s = steady_seconds() + seconds;
  const std::int64_t passes_before = passes_;
  double busy_s = 0;
  do {
    const double passes = std::ceil(std::min(kBatchS, end_s - steady_seconds()) / pass_s_);
    busy_s += time_batch_s(static_cast<int>(std::clamp<double>(passes, 1, kMostPassesInBatch)), checking,
                           while_busy);
  } while (steady_seconds() < end_s);
  const std::int64_t flops = 2 * plan_.problem.m() * plan_.problem.n() * plan_.problem.k();
  return static_cast<double>(flops) * static_cast<double>(passes_ - passes_before) / busy_s / 1e12;
}

Corruption Burn::corruption() const {
  const std::size_t tiles = plan_.tiles();
  Tally tally{.sm_count = plan_.device.sm_count,
              .slots = tally_.slots,
              .computed = download(tally_.computed, tiles * tally_.slots),
              .wrong = download(tally_.wrong, tiles * tally_.slots)};
  for (const FirstMismatch& first : download(tally_.first_of_tile, tiles)) {
    tally.first_of_tile.push_back(
        {first.seed, first.row, first.column, first.expected_bits, first.found_bits});
    if (first.slot != tally_.slots - 1) tally.first_of_tile.back().sm = first.slot;
  }
  Corruption result = trace_errors(tally);
  result.passes = checked_passes_;
  result.compared = checked_passes_ * plan_.problem.m() * plan_.problem.n();
  result.mismatches = static_cast<std::int64_t>(download(tally_.mismatches, 1).front());
  return result;
}

}  // namespace fp8bench::bringup
