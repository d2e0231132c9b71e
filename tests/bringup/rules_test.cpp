#include "commands/bringup/rules.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "base/core/errors.hpp"
#include "base/os/files.hpp"
#include "bringup/recorded.hpp"
#include "commands/bringup/json.hpp"
#include "commands/bringup/present.hpp"
#include "commands/bringup/speed.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace fp8bench::bringup {
namespace {

using test::contains;
using enum CheckStatus;

Baseline recorded_baseline() { return baseline_from({"recorded", recorded_text(), "bringup"}); }

TEST(Rules, TheRecordedH100Passes) {
  NodeReport report = recorded_node();
  apply_rules(report, recorded_baseline());
  EXPECT_EQ(grade_of(report), Grade::pass) << testing::PrintToString(reasons_of(report.gpus[0].checks));
  EXPECT_EQ(report.gpus[0].corruption->sms_covered, 132);
  EXPECT_EQ(check_named(report.gpus[0].checks, "baseline_speed").status, pass);
}

TEST(Rules, ThePublishedH100MeetsAReleasedBaseline) {
  const auto text_of = [](const char* path) { return read_file(test::source_path(path), 1 << 20); };
  NodeReport report = node_from_json(text_of("results/h100/bringup.json"), "published");
  apply_rules(report,
              baseline_from({"released", text_of("tests/compat/inputs/reports/bringup.json"), "bringup"}));
  EXPECT_EQ(check_named(report.gpus[0].checks, "baseline_speed").status, pass);
}

struct Fault {
  std::function<void(GpuRecord&)> cause;
  std::string check;
  CheckStatus status;
  Grade grade;
  std::string reason;
};

// clang-format off
const Fault kFaults[] = {
  {[](GpuRecord& gpu) { gpu.ending = Ending::hung; gpu.stage = "the burn"; }, "worker", fail, Grade::fail, "hung during the burn"},
  {[](GpuRecord& gpu) { gpu.ending = Ending::crashed; }, "worker", fail, Grade::fail, "crashed"},
  {[](GpuRecord& gpu) { gpu.ending = Ending::error; gpu.ending_detail = "Xid"; }, "worker", fail, Grade::fail, ": Xid"},
  {[](GpuRecord& gpu) { gpu.ending = Ending::unfinished; }, "worker", undecided, Grade::undecided, "cut short"},
  {[](GpuRecord& gpu) { gpu.ending = Ending::cannot_run; }, "worker", undecided, Grade::undecided, "could not go on"},
  {[](GpuRecord& gpu) { gpu.known_answers[1].status = Status::fail; }, "known_answers", fail, Grade::fail, "every bf16 to e5m2"},
  {[](GpuRecord& gpu) { gpu.known_answers[1].status = Status::skip; }, "known_answers", undecided, Grade::undecided, "untested"},
  {[](GpuRecord& gpu) { gpu.corruption->mismatches = 1; }, "corruption", fail, Grade::fail, "1 of "},
  {[](GpuRecord& gpu) { gpu.corruption->faulty_sms = {{17, 3, 900}}; }, "corruption", fail, Grade::fail, "SM 17 is faulty (3 of its 900"},
  {[](GpuRecord& gpu) { gpu.corruption->faulty_places = {{5, 5, {1, 70, 9}}}; }, "corruption", fail, Grade::fail, "memory is faulty"},
  {[](GpuRecord& gpu) { gpu.corruption->untraced_tiles = 1; gpu.corruption->example = {{.sm = 4}}; }, "corruption", fail, Grade::fail, "on SM 4"},
  {[](GpuRecord& gpu) { gpu.corruption->sms_covered = 131; gpu.corruption->idle_sms = {88}; }, "coverage", fail, Grade::fail, "idle: 88"},
  {[](GpuRecord& gpu) { gpu.corruption->least_sms_per_tile = 1; }, "coverage", warn, Grade::warn, "never left"},
  {[](GpuRecord& gpu) { gpu.unchecked_tflops = gpu.series.tflops.back() / 0.83; }, "load", warn, Grade::warn, "light"},
  {[](GpuRecord& gpu) { ++*gpu.counters_after->uncorrectable_ecc_errors; }, "ecc", fail, Grade::fail, "new uncorrectable ECC errors: 1"},
  {[](GpuRecord& gpu) { gpu.counters_before.uncorrectable_ecc_errors = gpu.counters_after->uncorrectable_ecc_errors = 2; }, "ecc", warn, Grade::warn, "before the test: 2"},
  {[](GpuRecord& gpu) { *gpu.counters_after->corrected_ecc_errors += 3; }, "ecc", pass, Grade::pass, "corrected ones: 3"},
  {[](GpuRecord& gpu) { gpu.counters_before = {}; }, "ecc", unknown, Grade::warn, "unknown"},
  {[](GpuRecord& gpu) { gpu.counters_after.reset(); }, "ecc", unknown, Grade::warn, "unknown"},
  {[](GpuRecord& gpu) { gpu.counters_after.reset(); }, "row_remap", unknown, Grade::warn, "unknown"},
  {[](GpuRecord& gpu) { gpu.counters_after->row_remap_pending = true; }, "row_remap", fail, Grade::fail, "pending"},
  {[](GpuRecord& gpu) { gpu.counters_before.row_remap_failed = true; gpu.counters_after.reset(); }, "row_remap", fail, Grade::fail, "could not be remapped"},
  {[](GpuRecord& gpu) { gpu.slowdowns->assign({"hardware", "power-brake"}); }, "slowdown", fail, Grade::fail, "hardware and power-brake"},
  {[](GpuRecord& gpu) { gpu.slowdowns.reset(); }, "slowdown", unknown, Grade::warn, "unknown"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.951); }, "node_speed", pass, Grade::pass, "4.9% under"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.949); }, "node_speed", warn, Grade::warn, "5.1% under"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.899); }, "node_speed", fail, Grade::fail, "10.1% under"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 1.2); }, "node_speed", pass, Grade::pass, "20.0% over"},
  {[](GpuRecord& gpu) { *gpu.memory_gbps *= 0.95; }, "node_speed", warn, Grade::warn, "GB/s is 5.0% under"},
  {[](GpuRecord& gpu) { *gpu.memory_gbps *= 0.9; }, "node_speed", fail, Grade::fail, "GB/s is 10.0% under"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.8); gpu.inventory.power_limit_w = 400; }, "node_speed", fail, Grade::fail, "20.0% under"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.5); gpu.inventory.name = "L40S"; }, "node_speed", skip, Grade::warn, "no other"},
  {[](GpuRecord& gpu) { gpu.inventory.name = "L40S"; }, "node_model", warn, Grade::warn, "is L40S, but GPU 0 is NVIDIA H100"},
  {[](GpuRecord& gpu) { for (double& celsius : gpu.series.temperature_c) celsius += 15; }, "temperature", pass, Grade::pass, "75 °C"},
  {[](GpuRecord& gpu) { for (double& celsius : gpu.series.temperature_c) celsius += 22; }, "temperature", warn, Grade::warn, "82 °C"},
  {[](GpuRecord& gpu) { *gpu.counters_after->corrected_ecc_errors += 1200; }, "corrected_ecc", warn, Grade::warn, "1200 corrected"},
  {[](GpuRecord& gpu) { *gpu.counters_after->corrected_ecc_errors += 12000; }, "corrected_ecc", fail, Grade::fail, "a storm"},
  {[](GpuRecord& gpu) { gpu.counters_before.corrected_ecc_errors = gpu.counters_after->corrected_ecc_errors = 21'000'000; }, "corrected_ecc", fail, Grade::fail, "since the driver"},
  {[](GpuRecord& gpu) { gpu.counters_before.lifetime_corrected_ecc_errors = 21'000'000; }, "corrected_ecc", warn, Grade::warn, "lifetime"},
  {[](GpuRecord& gpu) { gpu.counters_before.corrected_remapped_rows = 8; }, "row_remap", warn, Grade::warn, "8 for corrected"},
  {[](GpuRecord& gpu) { gpu.counters_before.uncorrectable_remapped_rows = 512; }, "row_remap", fail, Grade::fail, "512 for uncorrectable"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.5); gpu.shared = true; }, "load", skip, Grade::pass, "shared"},
  {[](GpuRecord& gpu) { scale_throughput(gpu, 0.5); gpu.disturbed = true; }, "disturbed", undecided, Grade::undecided, "another process"},
};
// clang-format on

TEST(Rules, EachFaultGivesItsVerdictAndSparesTheOtherGpus) {
  for (const Fault& fault : kFaults) {
    SCOPED_TRACE(fault.check + ": " + fault.reason);
    NodeReport report = recorded_node("node", 4);
    fault.cause(report.gpus[2]);
    apply_rules(report, std::nullopt);
    report = node_from_json(to_json(report), "saved");
    const Check check = check_named(report.gpus[2].checks, fault.check);
    EXPECT_EQ(check.status, fault.status);
    EXPECT_TRUE(contains(check.detail, fault.reason)) << check.detail;
    EXPECT_EQ(grade_of(report), fault.grade);
    EXPECT_EQ(grade_of(report.gpus[0].checks), Grade::pass);
  }
}

TEST(Rules, ABaselineFailsAtFivePercentAndOnlyComparesLikeWithLike) {
  const auto against_baseline = [](const std::function<void(GpuRecord&)>& change) {
    NodeReport report = recorded_node();
    change(report.gpus[0]);
    apply_rules(report, recorded_baseline());
    return check_named(report.gpus[0].checks, "baseline_speed").status;
  };
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { scale_throughput(gpu, 0.951); }), pass);
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { scale_throughput(gpu, 0.949); }), fail);
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { *gpu.memory_gbps *= 0.95; }), fail);
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { gpu.method += "0"; }), undecided);
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { gpu.inventory.power_limit_w = 500; }), undecided);
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { gpu.inventory.name = "H200"; }), undecided);
  EXPECT_EQ(against_baseline([](GpuRecord& gpu) { gpu.shared = true; }), undecided);
}

TEST(Rules, TooFewGpusFailAndNoneIsNoPass) {
  const auto grade = [](int gpus, std::optional<int> expected) {
    NodeReport report = recorded_node("node", gpus);
    report.expected_gpus = expected;
    apply_rules(report, std::nullopt);
    return grade_of(report);
  };
  EXPECT_EQ(grade(8, 8), Grade::pass);
  EXPECT_EQ(grade(8, 4), Grade::pass);
  EXPECT_EQ(grade(7, 8), Grade::fail);
  EXPECT_EQ(grade(0, 8), Grade::fail);
  EXPECT_EQ(grade(0, std::nullopt), Grade::undecided);
}

TEST(Rules, AnInjectedFaultThatGoesUnseenFails) {
  NodeReport report = recorded_node();
  report.injection.sm = 17;
  apply_rules(report, std::nullopt);
  EXPECT_EQ(check_named(report.gpus[0].checks, "injection").status, fail);
  EXPECT_TRUE(contains(to_json(report), "\"injected\": true"));
  EXPECT_TRUE(contains(render_file(present(report), "a.html"), "INJECTED"));
  EXPECT_THROW(baseline_from({"injected", to_json(report), "bringup"}), InputError);
}

TEST(Speed, TheSustainedFigureLeavesOutTheWarmUpAndFailedReadings) {
  EXPECT_EQ(sustained({1500, 1400, 1000, NAN, 1100}), 1050);
  EXPECT_EQ(sustained({1200}), 1200);
  EXPECT_EQ(sustained({NAN}), std::nullopt);
  EXPECT_EQ(sustained({}), std::nullopt);
}

TEST(NodeJson, SurvivesARoundTripWithFailedReadings) {
  NodeReport report = recorded_node();
  report.gpus[0].series.power_w[0] = NAN;
  report.gpus[0].corruption->example = {{2, 1, 1, 0xFFFFFFFF, 0x80000000}};
  const std::string text = to_json(report);
  EXPECT_TRUE(contains(text, "\"power_w\": [null, "));
  EXPECT_EQ(to_json(node_from_json(text, "saved")), text);
}

TEST(NodeJson, DamageIsRefusedWithItsCause) {
  const auto refusal = [](const std::string& from, const std::string& to) -> std::string {
    std::string text = recorded_text();
    try {
      node_from_json(text.replace(text.rfind(from), from.size(), to), "a.json");
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  };
  EXPECT_TRUE(contains(refusal("}", ""), "a.json: not valid JSON"));
  EXPECT_TRUE(contains(refusal("\"checks\"", "\"chocks\""), "\"checks\" is missing"));
  EXPECT_TRUE(contains(refusal("\"finished\"", "\"done\""), "unknown value"));
  EXPECT_TRUE(contains(refusal("\"time_s\": [", "\"time_s\": [0, "), "one length"));
  EXPECT_TRUE(contains(refusal("\"time_s\": [", "\"time_s\": [\"soon\", "), "must be a number"));
}

TEST(NodeDocument, EveryFormatCarriesTheVerdictAndItsReason) {
  NodeReport report = recorded_node("<b>node", 2);
  report.gpus[1].corruption->faulty_sms = {{17, 3, 900}};
  apply_rules(report, std::nullopt);
  for (const char* file : {"a.json", "a.csv", "a.md", "a.xml", "a.html"}) {
    EXPECT_TRUE(contains(render_file(present(report), file), "SM 17 is faulty")) << file;
  }
  EXPECT_TRUE(contains(render_file(present(report), "a.xml"), "<failure"));
  EXPECT_FALSE(contains(render_file(present(report), "a.xml"), R"(time="0.000")"));
  const std::string page = render_file(present(report), "a.html");
  for (const char* part : {"<svg", "Temperature", "NVLink", "&lt;b&gt;node"})
    EXPECT_TRUE(contains(page, part)) << part;
}

TEST(NodeDocument, ALongChartKeepsItsDip) {
  NodeReport report = recorded_node();
  Series& series = report.gpus[0].series;
  for (const auto list : kSeriesLists) (series.*list).assign(86400, 1000);
  series.tflops[54321] = 3;
  for (const doc::Block& block : present(report).document(OutputFormat::html).blocks) {
    const auto* chart = std::get_if<doc::Chart>(&block);
    if (chart == nullptr) continue;
    const std::vector<doc::Point>& points = std::get<doc::Plot>(chart->panels[0]).series[0].points;
    EXPECT_LE(points.size(), 600U);
    EXPECT_EQ(std::count_if(points.begin(), points.end(), [](const doc::Point& at) { return at.y == 3; }), 1);
    return;
  }
  FAIL() << "there is no chart";
}

TEST(Rules, OfTwoGpusTheSlowerIsHeldAgainstTheOtherUnlessTheNodeIsMixed) {
  NodeReport report = recorded_node("node", 2);
  scale_throughput(report.gpus[1], 0.88);
  report.gpus[1].inventory.power_limit_w = 500;
  apply_rules(report, std::nullopt);
  EXPECT_EQ(grade_of(report), Grade::fail);
  report.mixed = true;
  report = node_from_json(to_json(report), "saved");
  judge_again(report);
  EXPECT_EQ(check_named(report.gpus[1].checks, "node_speed").status, skip);
}

TEST(Rules, JudgingAgainGoesByTheReadingsAndKeepsWhatNeededABaseline) {
  NodeReport report = recorded_node();
  GpuRecord& gpu = report.gpus[0];
  gpu.inventory.default_power_limit_w = 750;
  scale_throughput(gpu, 0.94);
  apply_rules(report, recorded_baseline());
  gpu.counters_after->row_remap_pending = true;
  judge_again(report);
  EXPECT_EQ(check_named(gpu.checks, "row_remap").status, fail);
  EXPECT_EQ(check_named(gpu.checks, "baseline_speed").status, fail);
  EXPECT_EQ(check_named(gpu.checks, "power_limit").status, pass);
}

}  // namespace
}  // namespace fp8bench::bringup
