#include "commands/bringup/cuda/interlude.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/os/clock.hpp"
#include "bench/contenders/contenders.hpp"
#include "commands/bringup/attribution.hpp"
#include "commands/bringup/cuda/repeater.hpp"

namespace fp8bench::bringup {
namespace {

// Short pulses try the card's regulators, and long ones its clock's changes and the node's supply.
std::int64_t pulse(Repeater& repeater, double seconds) {
  constexpr std::array kPulsesS{0.001, 0.005, 0.025};
  std::int64_t passes = 0;
  for (const double pulse_s : kPulsesS) {
    const double end_s = steady_seconds() + seconds / kPulsesS.size();
    do {
      passes += repeater.run(pulse_s);
      std::this_thread::sleep_for(std::chrono::duration<double>(pulse_s));
    } while (steady_seconds() < end_s);
  }
  return passes;
}

std::optional<int> trace(Repeater& repeater, int sm_count) {
  constexpr double kLongestS = 3;
  const double end_s = steady_seconds() + kLongestS;
  return find_sm_by_exclusion(
      sm_count, [&](const std::vector<bool>& held) { return repeater.is_wrong_without(held); },
      [&] { return steady_seconds() < end_s; });
}

LoadResult& result_of(const OtherLoad& load, GpuRecord& record) {
  const auto found = std::ranges::find(record.loads, load.name, &LoadResult::name);
  return found != record.loads.end() ? *found : record.loads.emplace_back(LoadResult{.name = load.name});
}

}  // namespace

Interludes::Interludes(const Gpu& gpu, const NvmlDevice& nvml, std::optional<int> injected_sm)
    : gpu_(gpu),
      nvml_(nvml),
      injected_sm_(injected_sm),
      runner_(make_runner(gpu, {.depth = RunDepth::once,
                                .contenders_of = choose_contenders({gpu.limits}),
                                .on_passed = [this](const PassedWork& work) { on_passed_(work); }})) {}

void Interludes::repeat(const PassedWork& work, const OtherLoad& load, double seconds,
                        LoadResult& result) const {
  Repeater repeater(work, gpu_.limits, injected_sm_);
  result.passes += load.pulses ? pulse(repeater, seconds) : repeater.run(seconds);
  result.sm_clock_mhz = nvml_.sm_clock_mhz();
  const std::int64_t mismatches = repeater.take_mismatches();
  result.mismatches += mismatches;
  if (mismatches > 0 && !result.faulty_sm) result.faulty_sm = trace(repeater, gpu_.limits.sm_count);
}

void Interludes::run(double seconds, std::int64_t seed, GpuRecord& record, const Publish& publish) {
  const std::vector<OtherLoad> loads = other_loads(gpu_.info.sm, seed);
  for (const OtherLoad& load : loads) {
    LoadResult& result = result_of(load, record);
    record.stage = "the load `" + result.name + "`";
    publish();
    on_passed_ = [&](const PassedWork& work) {
      repeat(work, load, seconds / static_cast<double>(loads.size()), result);
    };
    const Verdict verdict = runner_->run(load.spec, [](const std::string&) {}, {}).at(0).verdict;
    if (verdict.status == Status::pass || result.first_pass == Status::fail) continue;
    result.first_pass = verdict.status == Status::skip ? Status::skip : Status::fail;
    result.reason = verdict.reason;
  }
}

}  // namespace fp8bench::bringup
