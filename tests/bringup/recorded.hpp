// A real bring-up of one H100 (less its serial number), and nodes made of copies of that GPU.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/os/files.hpp"
#include "commands/bringup/json.hpp"
#include "support/paths.hpp"

namespace fp8bench::bringup {

inline const std::string& recorded_text() {
  static const std::string text = read_file(test::source_path("tests/data/bringup_h100.json"), 1 << 20);
  return text;
}

inline NodeReport recorded_node(const std::string& name = "node", int gpus = 1) {
  static const NodeReport recorded = node_from_json(recorded_text(), "the recording");
  NodeReport report = recorded;
  report.node = name;
  report.usable_gpus = gpus;
  report.gpus.resize(gpus, recorded.gpus.front());
  for (int index = 0; index < gpus; ++index) {
    report.gpus[index].inventory.index = index;
    report.gpus[index].inventory.uuid = "GPU-" + name + "-" + std::to_string(index);
    report.gpus[index].inventory.pci_address = "0000:0" + std::to_string(index) + ":00.0";
  }
  return report;
}

inline Check check_named(const std::vector<Check>& checks, const std::string& name) {
  for (const Check& check : checks) {
    if (check.name == name) return check;
  }
  ADD_FAILURE() << "no check is called " << name;
  return {};
}

inline void scale_throughput(GpuRecord& gpu, double factor) {
  for (double& tflops : gpu.series.tflops) tflops *= factor;
  *gpu.unchecked_tflops *= factor;
}

}  // namespace fp8bench::bringup
