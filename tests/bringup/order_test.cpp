// What was ordered, and what an operator does about the rest.
#include <gtest/gtest.h>

#include "base/core/errors.hpp"
#include "bringup/recorded.hpp"
#include "commands/bringup/card_models.hpp"

namespace fp8bench::bringup {
namespace {

TEST(Order, AModelIsMatchedByWholeWords) {
  EXPECT_TRUE(is_model("NVIDIA H100 80GB HBM3", "h100"));
  EXPECT_TRUE(is_model("NVIDIA H100 80GB HBM3", "NVIDIA-H100-80GB-HBM3"));
  EXPECT_FALSE(is_model("NVIDIA H100 PCIe", "H100 HBM3"));
  EXPECT_FALSE(is_model("NVIDIA H200", "H20"));
  EXPECT_FALSE(is_model("NVIDIA GH200 480GB", "H200"));
}

TEST(Order, AnotherModelFailsAlsoWhenItIsJudgedAgain) {
  NodeReport report = recorded_node();
  report.expected_model = "H200";
  report = node_from_json(to_json(report), "a file");
  judge_again(report);
  EXPECT_EQ(check_named(report.gpus[0].checks, "model").status, CheckStatus::fail);
  EXPECT_EQ(survey_fleet({digest_of(report, "")}, {.expected_model = "H200"}).gpus[0].reasons.size(), 1);
}

Fleet fleet_with_a_failure_on(const std::string& name) {
  std::vector<NodeReport> nodes{recorded_node("well"), recorded_node(name), recorded_node("warned")};
  nodes[1].gpus[0].corruption.value().mismatches = 1;
  nodes[1].gpus[0].inventory.serial = "0042";
  nodes[2].gpus[0].inventory.driver = "1.0";
  std::vector<ReportDigest> digests;
  for (NodeReport& node : nodes) {
    apply_rules(node, std::nullopt);
    digests.push_back(digest_of(node, ""));
  }
  return fleet_from_json(to_json(survey_fleet(digests, {.expected_nodes = {"silent"}})), "a file");
}

TEST(Order, TheDrainListHasTheNodesThatFail) {
  const Fleet fleet = fleet_with_a_failure_on("gpu7.rack-1");
  EXPECT_EQ(drain_list(fleet, Grade::fail), "gpu7.rack-1\n");
  EXPECT_EQ(drain_list(fleet, Grade::warn), "gpu7.rack-1,warned\n");
  EXPECT_EQ(fleet.gpus[0].card.serial, "0042");
  EXPECT_EQ(fleet.gpus[0].card.pci_address, "0000:00:00.0");
}

TEST(Order, NoNameCanDrainOtherNodes) {
  for (const char* name : {"gpu[1-9]", "a,b", "ALL", "$(reboot)", "a b"})
    EXPECT_THROW(drain_list(fleet_with_a_failure_on(name), Grade::fail), CannotRun) << name;
}

}  // namespace
}  // namespace fp8bench::bringup
