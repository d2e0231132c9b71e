// The load: one GEMM after another, each compared with the model's result on the GPU.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "bench/contenders/cublaslt/library.hpp"
#include "bench/device/cuda/resources.hpp"
#include "commands/bringup/burn_plan.hpp"
#include "commands/bringup/cuda/burn_kernels.hpp"
#include "commands/bringup/record.hpp"

namespace fp8bench::bringup {

// One set of inputs, and the output that the model gives for them.
struct BurnData {
  DeviceBuffer x;
  DeviceBuffer w;
  DeviceBuffer unit_scale;
  DeviceBuffer expected;

  [[nodiscard]] GemmBuffers buffers() const {
    return {x.data(), w.data(), unit_scale.data<float>(), unit_scale.data<float>()};
  }
};

BurnData make_burn_data(const BurnPlan& plan, std::int64_t seed);

// Repeats a sample of `data.expected` on the host, so that the GPU does not grade itself.
KnownAnswer verify_on_host(const BurnPlan& plan, const BurnData& data, int set);

class Burn {
 public:
  enum class Checking : std::uint8_t { on, off };

  // `data` has kBurnSeeds entries, and outlives the burn.
  Burn(const BurnPlan& plan, const std::vector<BurnData>& data, std::optional<int> injected_sm);

  // Runs for about `seconds`, and returns the TFLOPS, with the comparisons' time counted in. `while_busy` is
  // called about ten times a second, with the GPU at work.
  double run(double seconds, Checking checking, const std::function<void()>& while_busy);

  // From now on, x and w of each set in turn are read from these copies. Without any, `data` is read.
  void read_inputs_from(const std::vector<const std::uint8_t*>& copies);

  // Of all checked passes so far.
  [[nodiscard]] Corruption corruption() const;

 private:
  void enqueue_pass(Checking checking);
  double time_batch_s(int passes, Checking checking, const std::function<void()>& while_busy);

  BurnPlan plan_;
  const std::vector<BurnData>& data_;
  std::optional<int> injected_sm_;
  CublasLtOffer library_;  // of the portable kind
  DeviceBuffer out_;
  std::vector<DeviceBuffer> tally_memory_;
  DeviceTally tally_{};
  // Two cycles, in which launch i uses seed i % kBurnSeeds. Only the first records SMs and moves tiles.
  std::vector<Launch> checked_;
  std::vector<Launch> unchecked_;
  Stream stream_ = make_stream();
  std::int64_t passes_ = 0;
  std::int64_t checked_passes_ = 0;
  double pass_s_ = 0;  // the latest estimate
};

}  // namespace fp8bench::bringup
