#include "commands/bringup/metrics.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <regex>

#include "bringup/recorded.hpp"
#include "support/program.hpp"

namespace fp8bench::bringup {
namespace {

NodeReport judged(NodeReport report) {
  apply_rules(report, std::nullopt);
  return report;
}

NodeReport node_with_a_fault(const std::string& name) {
  NodeReport report = recorded_node(name, 2);
  report.gpus[1].corruption->faulty_sms = {{17, 3, 900}};
  return judged(report);
}

Fleet fleet_with_a_fault(const std::string& name) {
  return survey_fleet(
      {digest_of(node_with_a_fault(name), "0"), digest_of(judged(recorded_node("b", 2)), "1")},
      {.expected_nodes = {"c"}});
}

void expect_lines(const std::string& text, const test::Words& lines) {
  for (const std::string& line : lines) EXPECT_PRED2(test::contains, text, "\n" + line + "\n");
}

TEST(Metrics, ANodeHasItsVerdictChecksSpeedsAndTime) {
  expect_lines(to_metrics(node_with_a_fault("a")),
               {R"(fp8bench_bringup_verdict{node="a"} 3)",
                R"(fp8bench_bringup_gpu_verdict{gpu="0",node="a",uuid="GPU-a-0"} 0)",
                R"(fp8bench_bringup_gpu_check{check="corruption",gpu="1",node="a",uuid="GPU-a-1"} 3)",
                R"(fp8bench_bringup_gpu_check{check="repair",gpu="1",node="a",uuid="GPU-a-1"} -1)",
                R"(fp8bench_bringup_flops{gpu="0",node="a",uuid="GPU-a-0"} 1.2007e+15)",
                R"(fp8bench_bringup_memory_bytes_per_second{gpu="0",node="a",uuid="GPU-a-0"} 3.1725e+12)",
                R"(fp8bench_bringup_start_time_seconds{node="a"} 1798194013)",
                R"(fp8bench_bringup_duration_seconds{node="a"} 7.9)"});
}

TEST(Metrics, AFleetHasEveryNodeAlsoTheMissing) {
  expect_lines(to_metrics(fleet_from_json(to_json(fleet_with_a_fault("a")), "saved")),
               {"fp8bench_fleet_verdict 3", "fp8bench_fleet_missing_nodes 1",
                R"(fp8bench_fleet_node_verdict{node="a"} 3)", R"(fp8bench_fleet_node_verdict{node="b"} 0)",
                R"(fp8bench_fleet_node_verdict{node="c"} 2)",
                R"(fp8bench_fleet_flops_ratio{gpu="1",node="b",uuid="GPU-b-1"} 1)",
                R"(fp8bench_fleet_start_time_seconds{node="b"} 1798194013)"});
}

TEST(Metrics, AResultChangesValuesAndNoLabel) {
  const auto series_of = [](const NodeReport& report) {
    return std::regex_replace(to_metrics(report), std::regex("\\} .*"), "}");
  };
  EXPECT_EQ(series_of(node_with_a_fault("a")), series_of(judged(recorded_node("a", 2))));
}

TEST(Metrics, WorkersThatShareAGpuGiveOneSeriesWithTheWorstValue) {
  NodeReport report = recorded_node("a");
  report.gpus.resize(3, report.gpus[0]);
  report.gpus[1].ending = Ending::hung;
  expect_lines(to_metrics(judged(report)),
               {"# TYPE fp8bench_bringup_gpu_verdict gauge\n"
                R"(fp8bench_bringup_gpu_verdict{gpu="0",node="a",uuid="GPU-a-0"} 3)"
                "\n# HELP fp8bench_bringup_injected 1 if a fault was injected on purpose."});
}

TEST(Metrics, PromtoolAcceptsThemWhateverTheNames) {
  const std::string name = "a\"} 1\n\\ µ\xFF";
  const std::string texts[] = {to_metrics(node_with_a_fault(name)), to_metrics(fleet_with_a_fault(name)),
                               to_metrics(judged(recorded_node("bare", 0)))};
  expect_lines(texts[0], {"fp8bench_bringup_verdict{node=\"a\\\"} 1 \\\\ µ\uFFFD\"} 3"});
  if (std::system("command -v promtool >/dev/null") != 0)
    GTEST_SKIP() << "needs promtool (Debian: prometheus)";
  const auto is_accepted = [](const std::string& text) {
    FILE* promtool = popen("promtool check metrics", "w");
    std::fputs(text.c_str(), promtool);
    return pclose(promtool) == 0;
  };
  for (const std::string& text : texts) EXPECT_TRUE(is_accepted(text)) << text;
  EXPECT_FALSE(is_accepted("broken{node=\"a\"b\"} 1\n"));
}

}  // namespace
}  // namespace fp8bench::bringup
