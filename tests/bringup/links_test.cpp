// From a mock of NVML's links and events to the verdict.
#include <gtest/gtest.h>

#include "bringup/mock_driver.hpp"

namespace fp8bench::bringup {
namespace {

const Change kNothing = [](Card&) {};

Links watched_links(const Change& before, const Change& during) {
  const MockDriver driver("new");
  before(driver.card());
  const nvml::Functions api = driver.load();
  const NvmlDevice device("GPU-0", api);
  GpuRecord gpu;
  LinkWatch watch(device, gpu);
  watch.read_pcie();
  during(driver.card());
  watch.finish();
  Links links = gpu.links.value();
  links.to_host_gbps = links.from_host_gbps = 55;
  links.to_peer_gbps = 380;
  return links;
}

// The first GPU has these links, and the others healthy ones.
NodeReport node_with(const Links& links, int gpus = 4, bool mixed = false) {
  NodeReport report = recorded_node("node", gpus);
  report.mixed = mixed;
  for (GpuRecord& gpu : report.gpus) gpu.links = watched_links(kNothing, kNothing);
  report.gpus[0].links = links;
  report = node_from_json(to_json(report), "a worker");
  apply_rules(report, std::nullopt);
  return report;
}

TEST(Links, HealthyOnesPassAndLeaveOnlyWhatNoRunTests) {
  const NodeReport report = node_with(watched_links(kNothing, [](Card& card) { card.pcie_replays += 80; }));
  EXPECT_EQ(grade_of(report), Grade::pass);
  for (const char* name : {"pcie", "pcie_replays", "nvlink", "fabric", "xid", "copies", "copy_speed"})
    EXPECT_EQ(check_named(report.gpus[0].checks, name).status, CheckStatus::pass) << name;
  EXPECT_EQ(check_named(report.gpus[0].checks, "pcie").detail, "the PCIe link ran at Gen 5 x16");
  EXPECT_EQ(report.not_tested, (std::vector<std::string>{"FP64", "NCCL", "the network", "the memory"}));
}

TEST(Links, WhatAVirtualMachineHidesIsListedAndNoFinding) {
  const NodeReport report =
      node_with(watched_links([](Card& card) { card.hides_links = true; }, kNothing), 1);
  EXPECT_EQ(grade_of(report), Grade::pass);
  for (const char* hidden :
       {"PCIe's generation and width", "PCIe replays", "NVLink", "the NVLink fabric", "Xid events"})
    EXPECT_EQ(std::ranges::count(report.not_tested, hidden), 1) << hidden;
}

struct LinkFault {
  Change before;
  Change during;
  const char* check;
  CheckStatus status;
  bool needs_peers = false;
};

TEST(Links, EachFaultCostsOnlyItsOwnGpu) {
  using enum CheckStatus;
  const LinkFault faults[] = {
      {[](Card& card) { card.pcie_width = 8; }, kNothing, "pcie", fail, true},
      {[](Card& card) { card.pcie_generation = 3; }, kNothing, "pcie", fail, true},
      {[](Card& card) { card.pcie_width = card.max_pcie_width = 8; }, kNothing, "pcie", warn, true},
      {kNothing, [](Card& card) { card.pcie_replays += 81; }, "pcie_replays", warn},
      {[](Card& card) { card.nvlinks_down = 1U << 17; }, kNothing, "nvlink", fail, true},
      {[](Card& card) { card.nvlinks = 0; }, kNothing, "nvlink", fail, true},
      {kNothing, [](Card& card) { card.nvlinks_down = 6; }, "nvlink", fail},
      {[](Card& card) { card.fabric_state = 2; }, kNothing, "fabric", warn},
      {kNothing, [](Card& card) { card.fabric_health = 0xA9; }, "fabric", warn},
      {kNothing, [](Card& card) { card.fabric_health = 0x9A; }, "fabric", warn},
      {[](Card& card) { card.fabric_status = 999; }, kNothing, "fabric", fail},
      {kNothing, [](Card& card) { card.next_xid = 79; }, "xid", fail},
      {kNothing, [](Card& card) { card.next_xid = 31; }, "xid", warn}};
  for (const LinkFault& fault : faults) {
    SCOPED_TRACE(&fault - faults);
    const Links links = watched_links(fault.before, fault.during);
    const NodeReport report = node_with(links);
    EXPECT_EQ(check_named(report.gpus[0].checks, fault.check).status, fault.status);
    EXPECT_EQ(reasons_of(report.gpus[0].checks).size(), 1);
    EXPECT_EQ(grade_of(report.gpus[1].checks), Grade::pass);
    EXPECT_EQ(grade_of(node_with(links, 1)) == Grade::pass, fault.needs_peers);
    EXPECT_EQ(grade_of(node_with(links, 4, /*mixed=*/true)) == Grade::pass, fault.needs_peers);
  }
}

TEST(Links, ACopyAtHalfSpeedWarnsAndAWrongOneFails) {
  Links links = watched_links(kNothing, kNothing);
  links.to_peer_gbps = 190;
  EXPECT_EQ(
      reasons_of(node_with(links).gpus[0].checks),
      std::vector<std::string>{"copies to another GPU ran at 190 GB/s, and the node's other GPUs' at 380"});
  links.wrong_copies = {"3 words arrived wrong"};
  const NodeReport report = node_with(links);
  EXPECT_EQ(grade_of(report), Grade::fail);
  EXPECT_TRUE(digest_of(report, "").gpus[0].gave_wrong_bits);
}

TEST(Links, AFleetComparesThoseOfLoneCards) {
  std::vector<ReportDigest> digests;
  for (const unsigned width : {16, 16, 8}) {
    NodeReport report = recorded_node("node" + std::to_string(digests.size()));
    report.gpus[0].links = watched_links([&](Card& card) { card.pcie_width = width; }, kNothing);
    apply_rules(report, std::nullopt);
    digests.push_back(digest_of(report, ""));
  }
  const Fleet fleet = survey_fleet(digests, {});
  EXPECT_EQ(fleet.gpus[0].reasons,
            std::vector<std::string>{"the PCIe link is Gen 5 x8, not Gen 5 x16 as elsewhere"});
  EXPECT_EQ(fleet.gpus[1].verdict, Grade::pass);
}

}  // namespace
}  // namespace fp8bench::bringup
