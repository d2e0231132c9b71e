#include "commands/bringup/fleet.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "base/core/errors.hpp"
#include "bringup/recorded.hpp"
#include "commands/bringup/node_names.hpp"
#include "commands/bringup/speed.hpp"

namespace fp8bench::bringup {
namespace {

using Names = std::vector<std::string>;

std::vector<NodeReport> healthy_nodes(int count) {
  std::vector<NodeReport> nodes;
  nodes.reserve(count);
  for (int index = 0; index < count; ++index)
    nodes.push_back(recorded_node("gpu" + std::to_string(index), 2));
  return nodes;
}

Fleet survey(std::vector<NodeReport> reports, const Names& expected = {}, bool mixed = false,
             const Names& cleared = {}) {
  std::vector<ReportDigest> digests;
  for (NodeReport& report : reports) {
    apply_rules(report, std::nullopt);
    digests.push_back(digest_of(report, std::to_string(digests.size()) + ".json"));
  }
  return fleet_from_json(to_json(survey_fleet(digests, {expected, mixed, cleared})), "saved");
}

TEST(Fleet, ANodeThatIsSlowThroughoutStandsOut) {
  std::vector<NodeReport> nodes = healthy_nodes(6);
  for (GpuRecord& gpu : nodes[1].gpus) scale_throughput(gpu, 0.93);
  for (GpuRecord& gpu : nodes[4].gpus) scale_throughput(gpu, 0.88);
  scale_throughput(nodes[5].gpus[1], 1.02);
  const Fleet fleet = survey(nodes);
  ASSERT_EQ(fleet.gpus.size(), 12U);
  for (int at = 0; at < 12; ++at) {
    EXPECT_EQ(fleet.gpus[at].rank, 12 - at);
    EXPECT_EQ(fleet.gpus[at].outlier, at < 4);
    EXPECT_EQ(fleet.gpus[at].verdict, at < 2 ? Grade::fail : at < 4 ? Grade::warn : Grade::pass);
  }
  EXPECT_EQ(fleet.gpus[0].node, "gpu4");
  EXPECT_EQ(fleet.gpus[2].node, "gpu1");
  EXPECT_EQ(fleet.gpus[11].uuid, "GPU-gpu5-1");
  EXPECT_EQ(grade_of(fleet), Grade::fail);
}

TEST(Fleet, AnIncompleteReportIsNoPassEvenIfItsGpusFinished) {
  std::vector<NodeReport> nodes = healthy_nodes(2);
  nodes[1].complete = false;
  const Fleet fleet = survey(nodes);
  EXPECT_EQ(grade_of(fleet), Grade::undecided);
  ASSERT_EQ(fleet.troubled_nodes.size(), 1U);
  EXPECT_EQ(fleet.troubled_nodes[0].reasons, Names{"its run is incomplete"});
}

TEST(Fleet, InAMixedFleetOnlyLikeIsComparedWithLike) {
  std::vector<NodeReport> nodes = healthy_nodes(7);
  for (int at = 0; at < 2; ++at) {
    nodes[0].gpus[at].inventory.power_limit_w = 500;
    nodes[1].gpus[at].inventory.name = "NVIDIA H100 PCIe";
    for (int node = 0; node < 2; ++node) scale_throughput(nodes[node].gpus[at], 0.9);
  }
  const Fleet fleet = survey(nodes, {}, /*mixed=*/true);
  EXPECT_EQ(fleet.groups.size(), 3U);
  EXPECT_EQ(grade_of(fleet), Grade::pass);
}

TEST(Fleet, TheBaselineComesFromHealthyGpusAlone) {
  std::vector<NodeReport> nodes = healthy_nodes(4);
  for (int node = 0; node < 3; ++node) {
    for (GpuRecord& gpu : nodes[node].gpus) scale_throughput(gpu, 0.5);
  }
  for (GpuRecord& gpu : nodes[0].gpus) gpu.slowdowns->emplace_back("thermal");
  for (GpuRecord& gpu : nodes[1].gpus) gpu.ending = Ending::unfinished;
  nodes[2].injection.sm = 3;
  const Fleet fleet = survey(nodes);
  EXPECT_EQ(fleet.injected_reports, 1);
  const Baseline baseline = baseline_from({"saved", to_json(fleet.groups), "bringup-baseline"});
  ASSERT_EQ(baseline.size(), 1U);
  EXPECT_EQ(baseline[0].gpus, 2);
  EXPECT_EQ(baseline[0].tflops, sustained(nodes[3].gpus[0].series.tflops));
}

TEST(Fleet, SilentAndEmptyNodesAreNoPass) {
  const Fleet silent = survey(healthy_nodes(2), {"GPU0.cluster.example", "gpu1", "gpu2", "gpu2"});
  EXPECT_EQ(silent.missing_nodes, Names{"gpu2"});
  EXPECT_EQ(grade_of(silent), Grade::undecided);

  std::vector<NodeReport> nodes = healthy_nodes(2);
  nodes.push_back(recorded_node("bare", 0));
  EXPECT_EQ(grade_of(survey(nodes)), Grade::fail);
  EXPECT_EQ(grade_of(survey(nodes, {}, /*mixed=*/true)), Grade::undecided);
  nodes[0].expected_gpus = 8;
  EXPECT_EQ(survey(nodes).troubled_nodes.size(), 2U);
  EXPECT_EQ(grade_of(survey(nodes)), Grade::fail);
}

TEST(Fleet, ARerunReplacesAResultButNotTheMemoryOfAFailure) {
  std::vector<NodeReport> runs(2, recorded_node());
  runs[0].started = "2030-01-02T00:00:00Z";
  runs[1].started = "2030-01-01T00:00:00Z";
  runs[1].gpus[0].ending = Ending::hung;
  const Fleet fleet = survey(runs);
  ASSERT_EQ(fleet.gpus.size(), 1U);
  EXPECT_EQ(fleet.gpus[0].verdict, Grade::warn);
  EXPECT_EQ(fleet.gpus[0].reasons.front(), "it failed earlier, in 1.json");
  std::swap(runs[0].started, runs[1].started);
  EXPECT_EQ(survey(runs).gpus[0].verdict, Grade::fail);
  runs[0].started = "2030-01-01T23:00:00-05:00";
  EXPECT_EQ(survey(runs).gpus[0].verdict, Grade::warn);
}

TEST(Fleet, TheWorstOfSeveralWorkersSpeaksForTheirGpu) {
  NodeReport report = recorded_node();
  report.gpus.resize(3, report.gpus[0]);
  report.gpus[1].ending = Ending::hung;
  const Fleet fleet = survey({report});
  ASSERT_EQ(fleet.gpus.size(), 1U);
  EXPECT_EQ(fleet.gpus[0].verdict, Grade::fail);
}

TEST(Fleet, ANodeThatIsSetUpDifferentlyIsAWarningThatSaysHow) {
  const std::pair<std::function<void(Inventory&)>, std::string> changes[] = {
      {[](Inventory& card) { card.power_limit_w = 650; }, "the power limit is 650 W, not 700 W as elsewhere"},
      {[](Inventory& card) { card.sm_count = 130; }, "the SM count is 130, not 132 as elsewhere"},
      {[](Inventory& card) { card.driver = "590.1"; }, "the driver is 590.1, not 580.178.04 as elsewhere"},
      {[](Inventory& card) { card.ecc = false; }, "ECC is off, not on as elsewhere"},
      {[](Inventory& card) { card.mig = true, card.name += " MIG 7g.80gb"; },
       "MIG is on, not off as elsewhere"}};
  for (const auto& [change, reason] : changes) {
    SCOPED_TRACE(reason);
    std::vector<NodeReport> nodes = healthy_nodes(3);
    for (GpuRecord& gpu : nodes[0].gpus) change(gpu.inventory);
    const Fleet fleet = survey(nodes);
    EXPECT_EQ(grade_of(fleet), Grade::warn);
    EXPECT_EQ(fleet.groups.size(), 1U);
    ASSERT_EQ(fleet.troubled_nodes.size(), 1U);
    EXPECT_EQ(fleet.troubled_nodes[0].node, "gpu0");
    EXPECT_EQ(fleet.troubled_nodes[0].reasons, Names{reason});
    EXPECT_EQ(fleet.gpus[1].reasons, Names{reason});
    EXPECT_EQ(fleet.gpus[2].verdict, Grade::pass);
    EXPECT_EQ(grade_of(survey(nodes, {}, /*mixed=*/true)), Grade::pass);
  }
}

TEST(Fleet, AnOddGpuIsHeldAgainstTheUsualOnesAndEntersNoMedian) {
  std::vector<NodeReport> nodes = healthy_nodes(3);
  GpuRecord& capped = nodes[0].gpus[1];
  capped.inventory.power_limit_w = 350;
  nodes[0].gpus[0].inventory.power_limit_w = 350;
  for (GpuRecord& gpu : nodes[0].gpus) scale_throughput(gpu, 0.8);
  GpuRecord& small = nodes[1].gpus[0];
  small.inventory.sm_count = 100;
  small.method.replace(0, 4, "6400");
  scale_throughput(small, 0.75);
  nodes[2].gpus[0].inventory.power_limit_w.reset();
  nodes.push_back(recorded_node("gpu3", 2));
  const Fleet fleet = survey(nodes);
  EXPECT_EQ(fleet.gpus[2].verdict, Grade::fail);
  ASSERT_EQ(fleet.groups.size(), 1U);
  EXPECT_EQ(fleet.groups[0].gpus, 5);
  EXPECT_EQ(fleet.groups[0].power_limit_w, 700);
  EXPECT_NEAR(fleet.gpus[0].tflops_share.value(), 0.75, 0.001);
  EXPECT_NEAR(fleet.gpus[1].tflops_share.value(), 0.8, 0.001);
  EXPECT_EQ(fleet.gpus[3].verdict, Grade::pass);
}

TEST(Fleet, AnotherDriverIsNoExcuseForASlowGpu) {
  std::vector<NodeReport> nodes = healthy_nodes(3);
  for (GpuRecord& gpu : nodes[0].gpus) {
    gpu.inventory.driver = "570.86.15";
    scale_throughput(gpu, 0.88);
  }
  EXPECT_EQ(grade_of(survey(nodes)), Grade::fail);
}

TEST(Fleet, GpusAreCountedWhetherTestedOrNotAndATieGoesToTheHigherValue) {
  NodeReport partly_tested = recorded_node("a", 10);
  partly_tested.gpus.resize(1);
  NodeReport other_model = recorded_node("c", 4);
  for (GpuRecord& gpu : other_model.gpus) gpu.inventory.name = "NVIDIA H200";
  const Fleet fleet = survey({partly_tested, recorded_node("b", 9), other_model});
  ASSERT_EQ(fleet.troubled_nodes.size(), 3U);
  EXPECT_EQ(fleet.troubled_nodes[0].verdict, Grade::fail);
  EXPECT_EQ(fleet.troubled_nodes[0].reasons, Names{"the number of GPUs is 9, not 10 as elsewhere"});
  EXPECT_EQ(fleet.troubled_nodes[1].reasons, Names{"only 1 of its 10 GPUs were tested"});
  EXPECT_EQ(fleet.troubled_nodes[2].reasons,
            Names{"the model is NVIDIA H200, not NVIDIA H100 80GB HBM3 as elsewhere"});
}

TEST(Fleet, OfTwoNodesTheSlowerIsHeldAgainstTheOther) {
  std::vector<NodeReport> nodes = healthy_nodes(2);
  for (GpuRecord& gpu : nodes[0].gpus) scale_throughput(gpu, 0.88);
  EXPECT_EQ(grade_of(survey(nodes)), Grade::fail);
}

TEST(Fleet, AnotherDurationGivesNoPassAndHidesNoSlowNode) {
  std::vector<NodeReport> nodes = healthy_nodes(5);
  const auto retest = [](NodeReport& node, double speed) {
    for (GpuRecord& gpu : node.gpus) {
      gpu.method.replace(gpu.method.rfind("6 s"), 1, "300");
      scale_throughput(gpu, speed);
    }
  };
  retest(nodes[0], 1);
  const FleetGpu lone = survey(nodes).gpus[0];
  EXPECT_EQ(lone.verdict, Grade::undecided);
  EXPECT_EQ(lone.tflops_share, std::nullopt);
  EXPECT_TRUE(lone.reasons.at(0).starts_with("not compared"));

  nodes = healthy_nodes(5);
  for (const int node : {0, 1}) retest(nodes[node], 0.88);
  const Fleet fleet = survey(nodes);
  EXPECT_EQ(std::ranges::count(fleet.gpus, Grade::fail, &FleetGpu::verdict), 4);
  EXPECT_EQ(fleet.groups.size(), 1U);

  nodes = healthy_nodes(2);
  nodes[0].gpus[0].shared = true;
  EXPECT_EQ(grade_of(survey(nodes)), Grade::undecided);
}

TEST(Fleet, TheOnlyGpuOfItsModelPassesWithoutAShare) {
  const Fleet fleet = survey({recorded_node()});
  EXPECT_EQ(grade_of(fleet), Grade::pass);
  EXPECT_EQ(fleet.gpus.at(0).tflops_share, std::nullopt);
  EXPECT_EQ(fleet.groups.size(), 1U);
}

TEST(Fleet, OneGpuUnderTwoNodesIsNamedInBoth) {
  std::vector<NodeReport> nodes = healthy_nodes(3);
  nodes[2].gpus[1].inventory.uuid = nodes[0].gpus[0].inventory.uuid;
  const Fleet fleet = survey(nodes);
  EXPECT_EQ(std::ranges::count(fleet.gpus, Grade::warn, &FleetGpu::verdict), 2);
  EXPECT_EQ(fleet.gpus[0].reasons, Names{"the same GPU is also listed under node gpu0, in 0.json"});
}

// Reports of one node with three GPUs, a day apart.
std::vector<NodeReport> daily_runs(int count) {
  std::vector<NodeReport> runs(count, recorded_node("node", 3));
  for (int day = 0; day < count; ++day)
    runs[day].started = "2030-01-0" + std::to_string(day + 1) + "T00:00:00Z";
  return runs;
}

void spoil(GpuRecord& gpu) { gpu.corruption->mismatches = 1; }

void remove_gpu(NodeReport& report, int index) {
  report.gpus.erase(report.gpus.begin() + index);
  --*report.usable_gpus;
  for (int at = index; at < std::ssize(report.gpus); ++at) report.gpus[at].inventory.index = at;
}

TEST(FleetHistory, AWrongBitFailsUntilItsGpuIsCleared) {
  std::vector<NodeReport> runs = daily_runs(3);
  runs[0].gpus[1].known_answers[0].status = Status::fail;
  EXPECT_EQ(grade_of(survey(runs)), Grade::fail);
  EXPECT_EQ(grade_of(survey(runs, {}, false, {"GPU-node-0"})), Grade::fail);
  EXPECT_EQ(grade_of(survey(runs, {}, false, {"GPU-node-1"})), Grade::pass);
  for (const char* unfit : {"GPU-node", "GPU-other"})
    EXPECT_THROW(survey(runs, {}, false, {unfit}), InputError);
  spoil(runs[2].gpus[1]);
  EXPECT_EQ(grade_of(survey(runs, {}, false, {"GPU-node-1"})), Grade::fail);
}

TEST(FleetHistory, AVanishedGpuIsNamedAndKeepsItsFailure) {
  std::vector<NodeReport> runs = daily_runs(3);
  remove_gpu(runs[1], 1);
  remove_gpu(runs[2], 1);
  const Fleet fleet = survey(runs, {}, /*mixed=*/true);
  EXPECT_EQ(grade_of(fleet), Grade::warn);
  EXPECT_EQ(fleet.gpus.size(), 2U);
  EXPECT_EQ(fleet.troubled_nodes.at(0).reasons,
            (Names{"its GPU count fell from 3 in 0.json to 2", "GPU 1 (GPU-node-1) has vanished"}));
  spoil(runs[0].gpus[1]);
  EXPECT_EQ(grade_of(survey(runs)), Grade::fail);
}

TEST(FleetHistory, ARunOfSomeGpusLeavesTheOthersAsTheyWere) {
  std::vector<NodeReport> runs = daily_runs(2);
  runs[1].gpus.resize(1);
  EXPECT_EQ(grade_of(survey(runs)), Grade::pass);
  EXPECT_EQ(survey(runs).gpus.size(), 3U);
  runs[1].usable_gpus = 2;
  EXPECT_EQ(grade_of(survey(runs)), Grade::warn);

  // As under CUDA_VISIBLE_DEVICES, each run sees another GPU as its only one.
  runs = daily_runs(2);
  for (const int index : {2, 1}) remove_gpu(runs[0], index);
  for (const int index : {2, 0}) remove_gpu(runs[1], index);
  EXPECT_EQ(grade_of(survey(runs)), Grade::pass);
  spoil(runs[0].gpus[0]);
  EXPECT_EQ(grade_of(survey(runs)), Grade::fail);
}

TEST(FleetHistory, AnEarlierFailureOfTheNodeLeavesAWarning) {
  std::vector<NodeReport> runs = daily_runs(3);
  remove_gpu(runs[0], 2);
  runs[0].expected_gpus = 3;
  const Fleet fleet = survey(runs);
  EXPECT_EQ(grade_of(fleet), Grade::warn);
  EXPECT_EQ(fleet.troubled_nodes.at(0).reasons,
            Names{"it failed earlier, in 0.json: 2 of 3 expected GPUs are usable"});
}

TEST(FleetHistory, AFailedGpuThatWasReplacedNoLongerCounts) {
  const std::function<void(NodeReport&)> ways[] = {
      [](NodeReport& /*last*/) {},
      [](NodeReport& last) { last.gpus[1].inventory.pci_address = "0001:00:00.0"; },
      [](NodeReport& last) { last.gpus = {last.gpus[1]}; },
      [](NodeReport& last) {
        for (GpuRecord& gpu : last.gpus) gpu.inventory.uuid += "-on-a-new-board";
      }};
  for (const auto& way : ways) {
    SCOPED_TRACE(&way - ways);
    std::vector<NodeReport> runs = daily_runs(3);
    spoil(runs[0].gpus[1]);
    remove_gpu(runs[1], 1);
    runs[2].gpus[1].inventory.uuid = "GPU-new";
    way(runs[2]);
    const Fleet fleet = survey(runs);
    EXPECT_EQ(grade_of(fleet), Grade::pass);
    EXPECT_EQ(fleet.gpus.size(), 3U);
    EXPECT_EQ(std::ranges::count(fleet.replaced_gpus, Grade::fail, &FleetGpu::verdict), 1);
  }
}

TEST(FleetHistory, ANewGpuReplacesOnlyTheOneWhoseSlotItHas) {
  std::vector<NodeReport> runs = daily_runs(2);
  spoil(runs[0].gpus[1]);
  runs[1].gpus[2].inventory.uuid = "GPU-new";
  remove_gpu(runs[1], 1);
  const Fleet fleet = survey(runs);
  EXPECT_EQ(grade_of(fleet), Grade::fail);
  EXPECT_EQ(fleet.replaced_gpus.at(0).uuid, "GPU-node-2");
}

TEST(FleetHistory, NeitherANamesakeNorMigNorAMoveClearsAFailure) {
  std::vector<NodeReport> runs = daily_runs(2);
  spoil(runs[0].gpus[1]);
  for (GpuRecord& gpu : runs[1].gpus) gpu.inventory.uuid += "-other";

  std::vector<NodeReport> at_once = runs;
  at_once[1].started = "2030-01-01T00:00:02Z";
  EXPECT_EQ(grade_of(survey(at_once)), Grade::fail);

  std::vector<NodeReport> split = runs;
  for (GpuRecord& gpu : split[1].gpus) gpu.inventory.mig = true;
  EXPECT_EQ(grade_of(survey(split)), Grade::fail);

  runs.push_back(recorded_node("another", 3));
  runs[2].gpus[0].inventory.uuid = "GPU-node-1";
  const FleetGpu moved = survey(runs).gpus[0];
  EXPECT_EQ(moved.reasons.front(), "it failed before it was moved, in 0.json");
  EXPECT_EQ(moved.verdict, Grade::fail);
}

TEST(FleetHistory, HostsThatDifferInTheirDomainAreOneNodeOnlyIfTheyShareAGpu) {
  std::vector<NodeReport> runs = daily_runs(2);
  runs[0].node = "N1";
  runs[1].node = "n1.rack2";
  EXPECT_EQ(survey(runs).nodes, 1);
  runs[0].node = "n1.rack1";
  EXPECT_EQ(survey(runs).nodes, 1);
  for (GpuRecord& gpu : runs[0].gpus) gpu.inventory.uuid += "-other";
  spoil(runs[0].gpus[0]);
  EXPECT_EQ(survey(runs).nodes, 2);
  EXPECT_EQ(grade_of(survey(runs)), Grade::fail);
}

TEST(NodeList, ReadsSlurmsNotationAndPlainLists) {
  EXPECT_EQ(expand_node_list("gpu[08-10,7],login", ""), (Names{"gpu08", "gpu09", "gpu10", "gpu7", "login"}));
  EXPECT_EQ(expand_node_list("r[1-2]n[9-10]x", ""), (Names{"r1n9x", "r1n10x", "r2n9x", "r2n10x"}));
  EXPECT_EQ(expand_node_list("\xEF\xBB\xBF# rack [1\r\na.b\r\n\r\n c#d\re", ""), (Names{"a.b", "c", "e"}));
  EXPECT_THROW(expand_node_list({"\xFF\xFEx\0\n\0y\0", 8}, ""), InputError);
  for (const char* bad : {"", " ,", "a[", "a]", "a[]", "a[2-1]", "a[1-]", "a[1,]", "a[x]", "a[[1]]",
                          "a[1-2000000]", "a[0-18446744073709551615]", "a[1-9999]b[1-9999]", "a/b"}) {
    EXPECT_THROW(expand_node_list(bad, ""), InputError) << bad;
  }
  EXPECT_NE(short_node_key("10.0.0.1"), short_node_key("10.0.0.2"));
}

TEST(NodeList, ADomainMayBeLeftOutButNotExchanged) {
  EXPECT_EQ(missing_nodes({"n1", "N1.rack1", "n1.rack2", "n", "n1.rack"}, {{"n1.Rack1.example."}}),
            (Names{"n1.rack2", "n", "n1.rack"}));
  EXPECT_EQ(missing_nodes({"n1.rack1", "n1.rack1", "n1.rack2", "n1"}, {{"n1"}}), Names{"n1.rack2"});
  EXPECT_EQ(missing_nodes({"n1.rack1", "n1.rack2"}, {{"n1", "n1.rack1"}}), Names{"n1.rack2"});
  EXPECT_EQ(missing_nodes({"10", "10.0.0.1", "10.0.0.2"}, {{"10.0.0.1"}}), (Names{"10", "10.0.0.2"}));
}

}  // namespace
}  // namespace fp8bench::bringup
