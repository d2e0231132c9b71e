#include "commands/bringup/examine.hpp"

#include <algorithm>
#include <cmath>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "bench/ceilings/ceilings.hpp"
#include "bench/device/cuda/watch.hpp"
#include "commands/bringup/cuda/burn.hpp"
#include "commands/bringup/cuda/known_answers.hpp"
#include "commands/bringup/telemetry.hpp"

namespace fp8bench::bringup {
namespace {

double to_tenths(double value) { return std::round(value * 10) / 10; }

// Long enough for the power controller to settle, and short next to the checked passes.
double unchecked_duration_s(double duration_s) { return std::clamp(duration_s / 10, 0.3, 1.0); }

class Examination {
 public:
  Examination(GpuRecord& record, const Publish& publish)
      : record_(record), publish_(publish), nvml_(record.inventory.uuid) {}

  void run(double duration_s, std::optional<int> injected_sm) {
    read_initial_state(nvml_, record_);
    publish_();
    const Gpu gpu = find_gpu(list_gpus(), record_.inventory.uuid);
    use_gpu(gpu);
    enter("the known answers");
    test_known_answers(gpu, [&](KnownAnswer answer) { add(std::move(answer)); });
    enter("the bandwidth test");
    watch_.emplace(nullptr, gpu.max_sm_clock_mhz);
    look_for_others();
    record_.memory_gbps = to_tenths(measure_ceilings(gpu).memory_gbps);
    look_for_others();

    const BurnPlan plan = plan_burn(gpu.info.sm == 90 ? BurnKind::hopper : BurnKind::portable, gpu.limits);
    record_.method = describe_method(plan, duration_s);
    enter("the burn's set-up");
    std::vector<BurnData> data;
    for (int seed = 0; seed < kBurnSeeds; ++seed) {
      add(verify_on_host(plan, data.emplace_back(make_burn_data(plan, seed)), seed));
    }
    Burn burn(plan, data, injected_sm);
    enter("the burn");
    sustain(burn, duration_s);
    enter("the final readings");
    read_final_counters(nvml_, record_);
  }

 private:
  void enter(const char* stage) {
    record_.stage = stage;
    publish_();
  }

  void add(KnownAnswer answer) {
    record_.known_answers.push_back(std::move(answer));
    publish_();
  }

  void look_for_others() {
    if (record_.shared) return;
    record_.disturbed = record_.disturbed.value_or(false) || watch_->finds_another_process();
  }

  void sustain(Burn& burn, double duration_s) {
    Sampler sampler(nvml_, record_);
    const auto sample = [&] { sampler.sample(); };
    const auto elapsed_s = [start_s = steady_seconds()] { return steady_seconds() - start_s; };
    for (double end_s = 0; end_s < duration_s;) {
      end_s = std::floor(std::max(end_s, elapsed_s())) + 1;
      if (end_s + 0.5 > duration_s) end_s = duration_s;  // a shorter last entry would be noise
      sampler.close_entry(end_s, to_tenths(burn.run(end_s - elapsed_s(), Burn::Checking::on, sample)));
      record_.corruption = burn.corruption();
      look_for_others();
      publish_();
    }
    // At once, while the card is as hot and as limited by power as it was for the checked passes.
    record_.unchecked_tflops =
        to_tenths(burn.run(unchecked_duration_s(duration_s), Burn::Checking::off, sample));
    look_for_others();
  }

  GpuRecord& record_;
  const Publish& publish_;
  NvmlDevice nvml_;
  std::optional<Watch> watch_;
};

}  // namespace

void examine_gpu(GpuRecord& record, double duration_s, std::optional<int> injected_sm,
                 const Publish& publish) {
  try {
    Examination(record, publish).run(duration_s, injected_sm);
  } catch (const OutOfDeviceMemory& error) {
    throw CannotRun(std::string(error.what()) + "; is another program using the GPU?");
  }
}

}  // namespace fp8bench::bringup
