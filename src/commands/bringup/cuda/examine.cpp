#include "commands/bringup/examine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/core/errors.hpp"
#include "base/os/clock.hpp"
#include "bench/ceilings/ceilings.hpp"
#include "bench/device/cuda/watch.hpp"
#include "commands/bringup/cuda/burn.hpp"
#include "commands/bringup/cuda/copies.hpp"
#include "commands/bringup/cuda/interlude.hpp"
#include "commands/bringup/cuda/known_answers.hpp"
#include "commands/bringup/cuda/tested_memory.hpp"
#include "commands/bringup/telemetry.hpp"
#include "commands/bringup/timetable.hpp"

namespace fp8bench::bringup {
namespace {

// For judging the other loads, and for making the burn's next inputs.
constexpr std::int64_t kSpareBytes = std::int64_t{3} << 29;
// Long enough for the power controller to settle.
constexpr double kSettlingS = 0.3;

double to_tenths(double value) { return std::round(value * 10) / 10; }

// Short next to the checked passes.
double unchecked_duration_s(double duration_s) { return std::clamp(duration_s / 10, kSettlingS, 1.0); }

class Examination {
 public:
  Examination(GpuRecord& record, const TestSettings& settings, const Publish& publish)
      : record_(record), settings_(settings), publish_(publish), nvml_(record.inventory.uuid) {}

  void run() {
    read_initial_state(nvml_, record_);
    LinkWatch links(nvml_, record_);
    publish_();
    try {
      test(links);
    } catch (const CudaError&) {
      links.catch_up();  // the Xid that goes with the fault
      publish_();
      throw;
    }
    enter("the final readings");
    read_final_counters(nvml_, record_);
    links.finish();
  }

 private:
  void test(LinkWatch& links) {
    const Gpu gpu = find_gpu(list_gpus(), record_.inventory.uuid);
    use_gpu(gpu);
    const auto free_bytes = static_cast<double>(free_device_bytes());
    enter("the known answers");
    test_known_answers(gpu, next_seed(), [&](KnownAnswer answer) { add(std::move(answer)); });
    enter("the bandwidth test");
    watch_.emplace(nullptr, gpu.max_sm_clock_mhz);
    look_for_others();
    record_.memory_gbps = to_tenths(measure_ceilings(gpu).memory_gbps);
    look_for_others();
    enter("the copies to the host");
    copy_through_host(record_.links.value(), next_seed(), [&] { links.read_pcie(); });

    plan_ = plan_burn(gpu.info.sm == 90 ? BurnKind::hopper : BurnKind::portable, gpu.limits);
    record_.method = describe_method(plan_, settings_.duration_s);
    enter("the burn's set-up");
    for (int set = 0; set < kBurnSeeds; ++set) add(make_inputs(set));
    Burn burn(plan_, data_, settings_.injection.sm);
    Interludes interludes(gpu, nvml_, settings_.injection.sm);
    claim_memory(free_bytes);
    sustain(burn, interludes, links);
  }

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

  std::int64_t next_seed() { return static_cast<std::int64_t>(seeds_()); }

  KnownAnswer make_inputs(int set) {
    data_[set] = {};
    data_[set] = make_burn_data(plan_, next_seed());
    return verify_on_host(plan_, data_[set], set);
  }

  void claim_memory(double free_at_first) {
    const std::int64_t wanted = std::llround(settings_.memory_share * free_at_first);
    const std::int64_t room = static_cast<std::int64_t>(free_device_bytes()) - kSpareBytes;
    const std::int64_t bytes = std::max<std::int64_t>(std::min(wanted, room), 0) / kPageBytes * kPageBytes;
    const std::optional<std::int64_t>& injected = settings_.injection.memory_offset;
    if (injected >= bytes)
      throw CannotRun(fmt::format("--inject: only {} bytes of memory are tested", bytes));
    record_.memory_tested_bytes = bytes;
    if (bytes > 0) memory_.emplace(bytes, next_seed());
    if (injected) memory_->flip_bit(*injected);
  }

  void move_inputs(Burn& burn) {
    if (!memory_) return;
    std::vector<const DeviceBuffer*> inputs;
    for (const BurnData& data : data_) inputs.insert(inputs.end(), {&data.x, &data.w});
    burn.read_inputs_from(memory_->lodge(inputs));
  }

  void sweep_memory() {
    if (!memory_) return;
    memory_->sweep();
    record_.memory = memory_->findings();
  }

  void interrupt(Burn& burn, Interludes& interludes, double seconds, bool renews_data) {
    interludes.run(seconds, next_seed(), record_, publish_);
    if (renews_data) {
      if (memory_) memory_->evict();
      for (int set = 0; set < kBurnSeeds; ++set) {
        if (KnownAnswer answer = make_inputs(set); answer.status != Status::pass) add(std::move(answer));
      }
      burn.read_inputs_from({});
    }
    enter("the burn");
    burn.run(kSettlingS, Burn::Checking::on, [] {});
  }

  // The series has only the burn's own seconds.
  void sustain(Burn& burn, Interludes& interludes, LinkWatch& links) {
    enter("the burn");
    const Timetable timetable(settings_.duration_s);
    Sampler sampler(nvml_, record_);
    const auto sample = [&] { sampler.sample(); };
    std::int64_t seconds = 0, interruptions = 0;
    for (double burnt_s = 0; burnt_s < timetable.burn_s();) {
      if (++seconds % Timetable::kSecondsPerSweep == 0) sweep_memory();
      move_inputs(burn);
      const double start_s = steady_seconds() - burnt_s;
      // A shorter last entry would be noise.
      const double end_s = burnt_s + 1.5 > timetable.burn_s() ? timetable.burn_s() : burnt_s + 1;
      const double tflops = burn.run(end_s - burnt_s, Burn::Checking::on, sample);
      burnt_s = std::max(end_s, std::floor(steady_seconds() - start_s));  // a stall makes its entry longer
      sampler.close_entry(burnt_s, to_tenths(tflops));
      record_.corruption = burn.corruption();
      look_for_others();
      links.catch_up();
      publish_();
      if (!timetable.is_interlude_due(burnt_s, interruptions)) continue;
      interrupt(burn, interludes, timetable.interlude_s(), Timetable::renews_data(interruptions++));
    }
    // At once, while the card is as hot and as limited by power as it was for the checked passes.
    record_.unchecked_tflops =
        to_tenths(burn.run(unchecked_duration_s(settings_.duration_s), Burn::Checking::off, sample));
    look_for_others();
    record_.corruption = burn.corruption();
    enter("the last sweeps of the memory");
    sweep_memory();
    sweep_memory();
  }

  GpuRecord& record_;
  const TestSettings& settings_;
  const Publish& publish_;
  NvmlDevice nvml_;
  std::mt19937 seeds_{static_cast<std::uint32_t>(settings_.seed)};
  std::optional<Watch> watch_;
  BurnPlan plan_;
  std::vector<BurnData> data_ = std::vector<BurnData>(kBurnSeeds);
  std::optional<TestedMemory> memory_;
};

}  // namespace

void examine_gpu(GpuRecord& record, const TestSettings& settings, const Publish& publish) {
  try {
    Examination(record, settings, publish).run();
  } catch (const OutOfDeviceMemory& error) {
    throw CannotRun(std::string(error.what()) + "; is another program using the GPU?");
  }
}

}  // namespace fp8bench::bringup
