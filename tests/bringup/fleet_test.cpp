#include "bringup/fleet.hpp"

#include <gtest/gtest.h>

#include "bringup/node_names.hpp"
#include "bringup/recorded.hpp"
#include "bringup/speed.hpp"
#include "core/errors.hpp"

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

Fleet survey(std::vector<NodeReport> reports, const Names& expected = {}) {
  std::vector<ReportDigest> digests;
  for (NodeReport& report : reports) {
    apply_rules(report, std::nullopt);
    digests.push_back(digest_of(report, std::to_string(digests.size()) + ".json"));
  }
  return fleet_from_json(to_json(survey_fleet(digests, expected)), "saved");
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

TEST(Fleet, OnlyLikeIsComparedWithLike) {
  std::vector<NodeReport> nodes = healthy_nodes(7);
  for (int at = 0; at < 2; ++at) {
    nodes[0].gpus[at].inventory.power_limit_w = 500;
    nodes[1].gpus[at].inventory.name = "NVIDIA H100 PCIe";
    nodes[2].gpus[at].method += "0";
    for (int node = 0; node < 3; ++node) scale_throughput(nodes[node].gpus[at], 0.7);
  }
  const Fleet fleet = survey(nodes);
  EXPECT_EQ(fleet.groups.size(), 4U);
  EXPECT_EQ(grade_of(fleet), Grade::pass);
}

TEST(Fleet, TheBaselineComesFromHealthyGpusAlone) {
  std::vector<NodeReport> nodes = healthy_nodes(4);
  for (int node = 0; node < 3; ++node) {
    for (GpuRecord& gpu : nodes[node].gpus) scale_throughput(gpu, 0.5);
  }
  for (GpuRecord& gpu : nodes[0].gpus) gpu.slowdowns->emplace_back("thermal");
  for (GpuRecord& gpu : nodes[1].gpus) gpu.ending = Ending::unfinished;
  nodes[2].injected_sm = 3;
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
  EXPECT_EQ(grade_of(survey(nodes)), Grade::undecided);
  nodes[0].expected_gpus = 8;
  EXPECT_EQ(survey(nodes).troubled_nodes.size(), 2U);
  EXPECT_EQ(grade_of(survey(nodes)), Grade::fail);
}

TEST(Fleet, ARerunReplacesAResultButNotTheMemoryOfAFailure) {
  std::vector<NodeReport> runs(2, recorded_node());
  runs[0].started = "2030-01-02T00:00:00Z";
  runs[1].started = "2030-01-01T00:00:00Z";
  runs[1].gpus[0].corruption->mismatches = 1;
  const Fleet fleet = survey(runs);
  ASSERT_EQ(fleet.gpus.size(), 1U);
  EXPECT_EQ(fleet.gpus[0].verdict, Grade::warn);
  EXPECT_EQ(fleet.gpus[0].reasons, Names{"it failed earlier, in 1.json"});
  std::swap(runs[0].started, runs[1].started);
  EXPECT_EQ(survey(runs).gpus[0].verdict, Grade::fail);
}

TEST(Fleet, TheWorstOfSeveralWorkersSpeaksForTheirGpu) {
  NodeReport report = recorded_node();
  report.gpus.resize(3, report.gpus[0]);
  report.gpus[1].ending = Ending::hung;
  const Fleet fleet = survey({report});
  ASSERT_EQ(fleet.gpus.size(), 1U);
  EXPECT_EQ(fleet.gpus[0].verdict, Grade::fail);
}

TEST(NodeList, ReadsSlurmsNotationAndPlainLists) {
  EXPECT_EQ(expand_node_list("gpu[08-10,7],login", ""), (Names{"gpu08", "gpu09", "gpu10", "gpu7", "login"}));
  EXPECT_EQ(expand_node_list("r[1-2]n[9-10]x", ""), (Names{"r1n9x", "r1n10x", "r2n9x", "r2n10x"}));
  EXPECT_EQ(expand_node_list("\xEF\xBB\xBF# rack [1\r\na.b\r\n\r\n c#d\re", ""), (Names{"a.b", "c", "e"}));
  EXPECT_EQ(expand_node_list({"\xFF\xFEx\0\n\0y\0", 8}, ""), (Names{"x", "y"}));
  for (const char* bad : {"", " ,", "a[", "a]", "a[]", "a[2-1]", "a[1-]", "a[1,]", "a[x]", "a[[1]]",
                          "a[1-2000000]", "a[0-18446744073709551615]", "a[1-9999]b[1-9999]", "a/b"}) {
    EXPECT_THROW(expand_node_list(bad, ""), InputError) << bad;
  }
  EXPECT_NE(node_key("10.0.0.1"), node_key("10.0.0.2"));
}

}  // namespace
}  // namespace fp8bench::bringup
