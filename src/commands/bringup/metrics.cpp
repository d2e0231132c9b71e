#include "commands/bringup/metrics.hpp"

#include "base/os/clock.hpp"
#include "commands/bringup/rules.hpp"
#include "commands/bringup/speed.hpp"
#include "report/render/metrics.hpp"

namespace fp8bench::bringup {
namespace {

// A node's file and a fleet's may lie in one collector's folder, so they share no name.
constexpr Gauge kVerdict{"fp8bench_bringup_verdict",
                         "The node's verdict: 0 PASS, 1 WARN, 2 UNDECIDED, 3 FAIL."};
constexpr Gauge kGpuVerdict{"fp8bench_bringup_gpu_verdict", "A GPU's verdict, numbered as the node's."};
constexpr Gauge kCheck{"fp8bench_bringup_check",
                       "A check of the node, numbered as a verdict; -1 if skipped."};
constexpr Gauge kGpuCheck{"fp8bench_bringup_gpu_check",
                          "A check of a GPU, numbered as a verdict; -1 if skipped."};
constexpr Gauge kFlops{"fp8bench_bringup_flops", "The burn's FP8 operations per second."};
constexpr Gauge kBandwidth{"fp8bench_bringup_memory_bytes_per_second", "The memory's read bandwidth."};
constexpr Gauge kTemperature{"fp8bench_bringup_temperature_celsius", "The temperature during the burn."};
constexpr Gauge kPower{"fp8bench_bringup_power_watts", "The power during the burn."};
constexpr Gauge kClock{"fp8bench_bringup_sm_clock_hertz", "The SM clock during the burn."};
constexpr Gauge kEccErrors{"fp8bench_bringup_ecc_errors", "The ECC errors since the driver was loaded."};
constexpr Gauge kMismatches{"fp8bench_bringup_mismatches", "The wrong values that a part of the test found."};
constexpr Gauge kTestedBytes{"fp8bench_bringup_memory_tested_bytes",
                             "The memory that was written and checked."};
constexpr Gauge kUsableGpus{"fp8bench_bringup_usable_gpus", "The visible GPUs with FP8."};
constexpr Gauge kInjected{"fp8bench_bringup_injected", "1 if a fault was injected on purpose."};
constexpr Gauge kStart{"fp8bench_bringup_start_time_seconds", "When the run started, in Unix time."};
constexpr Gauge kDuration{"fp8bench_bringup_duration_seconds", "How long the run took."};

constexpr Gauge kFleetVerdict{"fp8bench_fleet_verdict",
                              "The fleet's verdict: 0 PASS, 1 WARN, 2 UNDECIDED, 3 FAIL."};
constexpr Gauge kFleetNodes{"fp8bench_fleet_nodes", "The nodes that have reported."};
constexpr Gauge kFleetMissing{"fp8bench_fleet_missing_nodes", "The expected nodes that have not."};
constexpr Gauge kFleetNodeVerdict{"fp8bench_fleet_node_verdict", "The worst verdict of a node and its GPUs."};
constexpr Gauge kFleetGpuVerdict{"fp8bench_fleet_gpu_verdict", "A GPU's verdict, numbered as the fleet's."};
constexpr Gauge kFleetFlops{"fp8bench_fleet_flops", kFlops.help};
constexpr Gauge kFleetBandwidth{"fp8bench_fleet_memory_bytes_per_second", kBandwidth.help};
constexpr Gauge kFleetFlopsRatio{"fp8bench_fleet_flops_ratio", "A GPU's throughput over its group's median."};
constexpr Gauge kFleetBandwidthRatio{"fp8bench_fleet_memory_ratio",
                                     "A GPU's bandwidth over its group's median."};
constexpr Gauge kFleetStart{"fp8bench_fleet_start_time_seconds",
                            "When a node's latest run started, in Unix time."};

double level_of(Grade grade) {
  switch (grade) {
    case Grade::pass: return 0;
    case Grade::warn: return 1;
    case Grade::undecided: return 2;
    default: return 3;
  }
}

Metrics::Labels gpu_labels(const std::string& node, int index, const std::string& uuid) {
  return {{"node", node}, {"gpu", std::to_string(index)}, {"uuid", uuid}};
}

void set_checks(Metrics& metrics, const Gauge& gauge, Metrics::Labels labels,
                const std::vector<Check>& checks) {
  for (const Check& check : checks) {
    labels["check"] = check.name;
    metrics.set(gauge, labels, check.status == CheckStatus::skip ? -1 : level_of(grade_of({check})));
  }
}

void set_readings(Metrics& metrics, const Metrics::Labels& labels, const GpuRecord& gpu) {
  const auto set_count = [&](const Gauge& gauge, const char* label, const std::string& value,
                             std::optional<double> count) {
    Metrics::Labels more = labels;
    more[label] = value;
    metrics.set(gauge, more, count);
  };
  metrics.set(kTemperature, labels, sustained(gpu.series.temperature_c));
  metrics.set(kPower, labels, sustained(gpu.series.power_w));
  if (const std::optional<double> mhz = sustained(gpu.series.sm_clock_mhz))
    metrics.set(kClock, labels, *mhz * 1e6);
  const Counters& counters = gpu.counters_after ? *gpu.counters_after : gpu.counters_before;
  set_count(kEccErrors, "kind", "corrected", counters.corrected_ecc_errors);
  set_count(kEccErrors, "kind", "uncorrectable", counters.uncorrectable_ecc_errors);
  metrics.set(kTestedBytes, labels, gpu.memory_tested_bytes);
  if (gpu.corruption) set_count(kMismatches, "part", "burn", gpu.corruption->mismatches);
  if (gpu.memory) set_count(kMismatches, "part", "memory", gpu.memory->wrong_words);
  for (const LoadResult& load : gpu.loads) set_count(kMismatches, "part", load.name, load.mismatches);
}

}  // namespace

std::string to_metrics(const NodeReport& report) {
  Metrics metrics;
  const Metrics::Labels node{{"node", report.node}};
  metrics.set(kVerdict, node, level_of(grade_of(report)));
  metrics.set(kUsableGpus, node, report.usable_gpus);
  metrics.set(kInjected, node, report.injection.any() ? 1 : 0);
  metrics.set(kStart, node, unix_seconds(report.started));
  metrics.set(kDuration, node, report.duration_s);
  set_checks(metrics, kCheck, node, report.checks);
  for (const GpuRecord& gpu : report.gpus) {
    const Metrics::Labels labels = gpu_labels(report.node, gpu.inventory.index, gpu.inventory.uuid);
    metrics.set(kGpuVerdict, labels, level_of(grade_of(gpu.checks)));
    set_checks(metrics, kGpuCheck, labels, gpu.checks);
    set_readings(metrics, labels, gpu);
    if (const std::optional<Speeds> speeds = comparable_speeds(gpu)) {
      metrics.set(kFlops, labels, speeds->tflops * 1e12);
      metrics.set(kBandwidth, labels, speeds->memory_gbps * 1e9);
    }
  }
  return metrics.text();
}

std::string to_metrics(const Fleet& fleet) {
  Metrics metrics;
  metrics.set(kFleetVerdict, {}, level_of(grade_of(fleet)));
  metrics.set(kFleetNodes, {}, fleet.nodes);
  metrics.set(kFleetMissing, {}, fleet.missing_nodes.size());
  // A series keeps its highest value, which is the worst verdict and the latest start.
  const auto set_node = [&](const std::string& name, Grade verdict, const std::string& started) {
    metrics.set(kFleetNodeVerdict, {{"node", name}}, level_of(verdict));
    metrics.set(kFleetStart, {{"node", name}}, unix_seconds(started));
  };
  for (const std::string& name : fleet.missing_nodes) set_node(name, Grade::undecided, "");
  for (const FleetNode& node : fleet.troubled_nodes) set_node(node.node, node.verdict, node.started);
  for (const FleetGpu& gpu : fleet.gpus) {
    set_node(gpu.node, gpu.verdict, gpu.started);
    const Metrics::Labels labels = gpu_labels(gpu.node, gpu.index, gpu.uuid);
    metrics.set(kFleetGpuVerdict, labels, level_of(gpu.verdict));
    metrics.set(kFleetFlopsRatio, labels, gpu.tflops_share);
    metrics.set(kFleetBandwidthRatio, labels, gpu.memory_share);
    if (gpu.tflops) metrics.set(kFleetFlops, labels, *gpu.tflops * 1e12);
    if (gpu.memory_gbps) metrics.set(kFleetBandwidth, labels, *gpu.memory_gbps * 1e9);
  }
  return metrics.text();
}

}  // namespace fp8bench::bringup
