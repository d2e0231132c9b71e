// `fp8bench run` from outside, on the CPU.
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "base/os/files.hpp"
#include "commands/cli/output.hpp"
#include "report/record/json.hpp"
#include "report/record/json_fields.hpp"
#include "support/program.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

const std::string kTooTight = R"({"relative": 1e-6, "against": "input"})";

class Run : public testing::Test {
 protected:
  [[nodiscard]] Words command(Words flags) const {
    flags.insert(flags.begin(), {"run", config_});
    return flags;
  }

  [[nodiscard]] Outcome run(const Words& flags) const { return run_program(command(flags), kNoGpu); }

  static std::vector<std::string> rows_of(const Report& report) {
    std::vector<std::string> rows;
    rows.reserve(report.rows.size());
    for (const Row& row : report.rows) rows.push_back(json_text(json_of(row)));
    return rows;
  }

  // Signals a sweep that is far too long to finish, as soon as it has saved something.
  Outcome interrupt(int signal, Words flags = {}) {
    std::filesystem::remove(report_);
    flags.insert(flags.end(),
                 {"--m", "8", "--k", "1024", "--seed", R"({"from": 1, "to": 2000})", "-o", report_});
    RunningProgram program(command(flags));
    EXPECT_TRUE(eventually([&] { return std::filesystem::exists(report_) || has_ended(program.pid()); }));
    kill(program.pid(), signal);
    return program.wait();
  }

  ScratchDirectory scratch_;
  std::string config_ = scratch_.write(
      "sweep.json", R"({"device": "cpu", "m": [1, 2, 3, 4, 5], "n": 8, "k": 64, "granularity": "row"})");
  std::string report_ = scratch_.path("report.json");
};

TEST(RunExitCode, AFailureOutranksASignalWhichOutranksTheRest) {
  EXPECT_EQ(exit_code_of(Ruling::passed, true, 0), 0);
  EXPECT_EQ(exit_code_of(Ruling::passed, false, 0), 3);
  EXPECT_EQ(exit_code_of(Ruling::undecided, true, 0), 3);
  EXPECT_EQ(exit_code_of(Ruling::undecided, false, SIGINT), 130);
  EXPECT_EQ(exit_code_of(Ruling::failed, false, 0), 1);
  EXPECT_EQ(exit_code_of(Ruling::failed, true, SIGTERM), 1);
}

TEST_F(Run, PredictsOnTheCpuAndWritesEveryOutput) {
  const Outcome outcome = run({"--json", "-o", report_, "-o", scratch_.path("report.csv"), "--strict"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.out, scratch_.read("report.json"));
  EXPECT_PRED2(contains, scratch_.read("report.csv"), "gemm/5x8x64/row/bf16");
  const Report report = load_report(report_);
  EXPECT_TRUE(report.complete && report.device.is_cpu() && !report.timing);
  ASSERT_EQ(report.rows.size(), 5U);
  EXPECT_EQ(report.rows[0].kernel, "model");
  EXPECT_FALSE(report.rows[0].time_us);
}

TEST_F(Run, FallsBackToTheCpuOnlyWhenAsked) {
  for (const char* device : {"0", "GPU-12345678"}) {
    const Outcome outcome = run({"--device", device, "-o", report_});
    EXPECT_EQ(outcome.exit_code, 3);
    EXPECT_PRED2(contains, outcome.err, "--device cpu");
    EXPECT_FALSE(std::filesystem::exists(report_));
  }
  const Outcome automatic = run({"--device", "auto"});
  EXPECT_EQ(automatic.exit_code, 0);
  EXPECT_PRED2(contains, automatic.err, "no usable GPU");
}

TEST_F(Run, AMissedToleranceExitsOne) { EXPECT_EQ(run({"--tolerance", kTooTight}).exit_code, 1); }

TEST_F(Run, RefusesBadOutputsBeforeAnyWorkAndLosesNothing) {
  ASSERT_EQ(run({"-o", report_}).exit_code, 0);
  const std::string before = scratch_.read("report.json") + scratch_.read("sweep.json");
  for (Words flags : std::vector<Words>{{"-o", scratch_.path("missing/out.json")},
                                        {"-o", scratch_.path("out.docx")},
                                        {"-o", config_},
                                        {"--baseline", report_},
                                        {"--dump-failures", config_}}) {
    flags.insert(flags.end(), {"-o", report_});
    const Outcome outcome = run(flags);
    EXPECT_EQ(outcome.exit_code, 2) << flags[1];
    EXPECT_PRED2(contains, outcome.err, flags[1]);
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_EQ(scratch_.read("report.json") + scratch_.read("sweep.json"), before);
}

TEST_F(Run, ASignalLeavesTheFinishedCasesMarkedIncomplete) {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const Outcome outcome = interrupt(signal);
    EXPECT_EQ(outcome.exit_code, 128 + signal) << outcome.err;
    EXPECT_EQ(contains(outcome.err, "--resume"), signal != SIGKILL);
    const Report report = load_report(report_);
    EXPECT_FALSE(report.complete);
    ASSERT_FALSE(report.rows.empty());
    for (const Row& row : report.rows) EXPECT_EQ(row.verdict.status, Status::pass);
  }
  EXPECT_EQ(interrupt(SIGTERM, {"--tolerance", kTooTight}).exit_code, 1);
}

TEST_F(Run, ResumingRunsOnlyWhatIsLeft) {
  ASSERT_EQ(run({"--resume", "-o", report_}).exit_code, 0);
  Report whole = load_report(report_);
  whole.rows[0].variant = "from the first run";
  for (const std::size_t kept : {1, 4, 5}) {
    Report part = whole;
    part.complete = false;
    part.rows.resize(kept);
    scratch_.write("report.json", report_to_json(part));
    EXPECT_EQ(run({"--resume", "-o", report_}).exit_code, 0);
    EXPECT_TRUE(load_report(report_).complete);
    EXPECT_EQ(rows_of(load_report(report_)), rows_of(whole));
  }
}

TEST_F(Run, ResumingRefusesAnotherSweepOrADamagedReportAndKeepsIt) {
  ASSERT_EQ(run({"-o", report_}).exit_code, 0);
  const std::string saved = scratch_.read("report.json");
  const Outcome other = run({"--resume", "-o", report_, "--k", "128"});
  EXPECT_EQ(other.exit_code, 2);
  EXPECT_PRED2(contains, other.err, "another config");
  EXPECT_EQ(scratch_.read("report.json"), saved);
  scratch_.write("report.json", saved.substr(0, 400));
  EXPECT_EQ(run({"--resume", "-o", report_}).exit_code, 2);
  EXPECT_EQ(scratch_.read("report.json"), saved.substr(0, 400));
}

TEST_F(Run, ResumingRefusesChangedWeightsScalesActivationsOrPlugin) {
  const auto weights = [](std::uint8_t value, float scale) {
    return file_content(
        {{"a.weight", filled("F8_E4M3", {8, 64}, value)}, {"a.weight_scale", floats({1}, {scale})}});
  };
  const auto activations = [](float value) { return file_content({{"a", floats({4, 64}, {value})}}); };
  const std::string library = read_file(build_path("plugins/libhost_plugin.so"), 1 << 26);
  const std::map<std::string, std::string> files{
      {"w.safetensors", weights(0x38, 1)}, {"x.safetensors", activations(1)}, {"mine.so", library}};
  for (const auto& [name, content] : files) scratch_.write(name, content);
  const Words resume{"run",
                     "--device",
                     "cpu",
                     "--m",
                     "4",
                     "--weights",
                     scratch_.path("w.safetensors"),
                     "--activations",
                     scratch_.path("x.safetensors"),
                     "--plugin",
                     scratch_.path("mine.so"),
                     "--resume",
                     "-o",
                     report_};
  ASSERT_EQ(run_program(resume).exit_code, 0);
  for (const auto& [name, content] : {std::pair("w.safetensors", weights(0x39, 1)),
                                      {"w.safetensors", weights(0x38, 2)},
                                      {"x.safetensors", activations(2)},
                                      {"mine.so", library + "\n"}}) {
    scratch_.write(name, content);
    const Outcome outcome = run_program(resume);
    EXPECT_EQ(outcome.exit_code, 2) << name;
    EXPECT_PRED2(contains, outcome.err, "have changed");
    scratch_.write(name, files.at(name));
    EXPECT_EQ(run_program(resume).exit_code, 0) << "a file written again with the same contents";
  }
  Report without_digests = load_report(report_);
  without_digests.content_digests.clear();
  scratch_.write("report.json", report_to_json(without_digests));
  EXPECT_EQ(run_program(resume).exit_code, 0);
}

TEST_F(Run, MergedShardsEqualOneRunEvenIfOneIsEmpty) {
  for (const Words& selection : {Words{}, Words{"--filter", "gemm/[24]x*"}}) {
    const auto run_selected = [&](Words flags) {
      flags.insert(flags.end(), selection.begin(), selection.end());
      return run(flags).exit_code;
    };
    Words merge{"report", "--json"};
    for (const std::string index : {"3", "1", "2"}) {
      merge.push_back(scratch_.path(index + ".json"));
      const bool empty = index == "3" && !selection.empty();
      EXPECT_EQ(run_selected({"--shard", index + "/3", "-o", merge.back()}), empty ? 3 : 0);
    }
    ASSERT_EQ(run_selected({"-o", report_}), 0);
    const Report merged = report_from_json(run_program(merge).out, "merged");
    EXPECT_TRUE(merged.complete);
    EXPECT_EQ(rows_of(merged), rows_of(load_report(report_)));
  }
}

TEST_F(Run, RecordsItsCommandAsAShellWouldTakeIt) {
  ASSERT_EQ(run({"--filter", "gemm/1x*", "-o", report_}).exit_code, 0);
  EXPECT_EQ(load_report(report_).command, "fp8bench run " + config_ + " --filter 'gemm/1x*' -o " + report_);
}

TEST_F(Run, ABaselineGatesTheRun) {
  ASSERT_EQ(run({"-o", report_}).exit_code, 0);
  EXPECT_EQ(run({"--baseline", report_, "--baseline", report_, "--strict"}).exit_code, 0);
  EXPECT_EQ(run({"--baseline", report_, "--filter", "gemm/1x*"}).exit_code, 0);
  EXPECT_EQ(run({"--baseline", report_, "--shard", "2/2"}).exit_code, 0);
  EXPECT_EQ(run({"--baseline", report_, "--m", "1,2"}).exit_code, 1);

  Report from_gpu = load_report(report_);
  from_gpu.device = {.name = "NVIDIA H100", .sm = 90};
  const Outcome outcome = run({"--baseline", scratch_.write("gpu.json", report_to_json(from_gpu))});
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_PRED2(contains, outcome.err, "not comparable");
}

}  // namespace
}  // namespace fp8bench::test
