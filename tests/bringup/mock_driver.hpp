// Loads one of the stand-ins for NVML.
#pragma once

#include <dlfcn.h>

#include <functional>

#include "bringup/mock_nvml/card.hpp"
#include "bringup/recorded.hpp"
#include "commands/bringup/telemetry.hpp"
#include "support/program.hpp"

namespace fp8bench::bringup {

using mock::Card;
using Change = std::function<void(Card&)>;

class MockDriver {
 public:
  explicit MockDriver(const std::string& age) : path_(test::build_path("tests/libnvml_" + age + ".so")) {
    void* library = dlopen(path_.c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    card_ = reinterpret_cast<Card* (*)()>(dlsym(library, "mock_card"))();
    *card_ = {};
  }

  [[nodiscard]] Card& card() const { return *card_; }
  [[nodiscard]] nvml::Functions load() const { return nvml::load_functions(path_.c_str()); }

  // The recorded H100 with this driver's readings. `under_load` changes the card before each of 20 readings.
  [[nodiscard]] GpuRecord examine(const std::function<void(Card&, int)>& under_load = [](Card&, int) {
  }) const {
    const nvml::Functions api = load();
    const NvmlDevice device(card_->mig ? "GPU-1" : "GPU-0", api);
    NodeReport report = recorded_node();
    GpuRecord& gpu = report.gpus[0];
    gpu.slowdowns.reset();
    gpu.inventory.power_limit_w = device.power_limit_w();
    read_initial_state(device, gpu);
    Sampler sampler(device, gpu);
    for (int reading = 0; reading < 20; ++reading) {
      under_load(*card_, reading);
      sampler.sample();
    }
    sampler.close_entry(7, 1200);
    read_final_counters(device, gpu);
    report = node_from_json(to_json(report), "a worker");
    apply_rules(report, std::nullopt);
    return report.gpus[0];
  }

 private:
  std::string path_;
  Card* card_;
};

}  // namespace fp8bench::bringup
