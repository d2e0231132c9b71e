#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/os/files.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

// What follows each `"key": ` of a report, up to the comma.
Words values_of(const std::string& report, const std::string& key) {
  Words values;
  const std::string opening = "\"" + key + "\": ";
  for (std::size_t at = report.find(opening); at != std::string::npos; at = report.find(opening, at)) {
    at += opening.size();
    values.push_back(report.substr(at, report.find_first_of(",}\n", at) - at));
  }
  return values;
}

TEST(Bringup, WithoutAGpuItExits3AndLeavesAReportThatSaysSo) {
  const ScratchDirectory folder;
  const Outcome outcome =
      run_program({"bringup", "--quick", "-o", folder.path("a.json"), "-o", folder.path("a.xml")}, kNoGpu);
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_TRUE(contains(outcome.err, "no usable GPU")) << outcome.err;
  EXPECT_EQ(values_of(folder.read("a.json"), "verdict"), Words{"\"UNDECIDED\""});
  EXPECT_TRUE(contains(folder.read("a.xml"), "<error"));
  EXPECT_TRUE(contains(run_program({"report", folder.path("a.json")}).out, "no usable GPU"));
  EXPECT_EQ(run_program({"fleet", folder.path()}).exit_code, 3);
}

TEST(Bringup, AnExpectedGpuThatIsMissingFails) {
  const Outcome outcome = run_program({"bringup", "--expect-gpus", "8"}, kNoGpu);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.out, "0 of 8 expected GPUs")) << outcome.out;
}

TEST(Bringup, RefusesBadSharesSeedsAndFaults) {
  for (const auto& [flag, value, cause] :
       std::vector<std::array<std::string, 3>>{{"--memory", "0.9", "write 90% or 0.9%"},
                                               {"--memory", "101%", "more than all"},
                                               {"--memory", "70GB", "is not a percentage"},
                                               {"--seed", "-1", "--seed"},
                                               {"--inject", "memory=lots", "is not a number of bytes"},
                                               {"--inject", "17", "sm=17 or memory=60GB"},
                                               {"--expect-model", " ", "some words of a GPU's name"}}) {
    const Outcome outcome = run_program({"bringup", flag, value}, kNoGpu);
    EXPECT_EQ(outcome.exit_code, 2) << value;
    EXPECT_PRED2(contains, outcome.err, cause);
  }
}

TEST(Bringup, RecordsANewSeedUnlessItIsGivenOne) {
  const auto saved = [](Words flags, const char* key) {
    flags.insert(flags.begin(), {"bringup", "--json"});
    return values_of(run_program(flags, kNoGpu).out, key);
  };
  EXPECT_NE(saved({}, "seed"), saved({}, "seed"));
  EXPECT_EQ(saved({"--seed", "4000000000"}, "seed"), Words{"4000000000"});
  EXPECT_EQ(saved({"--inject", "memory=60 GB"}, "injected_memory_offset"), Words{"60000000000"});
  EXPECT_EQ(saved({"--inject", "memory=1.5GiB"}, "injected_memory_offset"), Words{"1610612736"});
}

TEST(Bringup, FleetListsTheNodesThatLackWhatWasOrdered) {
  const ScratchDirectory folder;
  const auto fleet = [&](Words flags) {
    flags.insert(flags.begin(),
                 {"fleet", source_path("tests/data/bringup_h100.json"), "--drain", folder.path("drain")});
    return run_program(flags);
  };
  const Outcome outcome = fleet({"--expect-model", "H200"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_PRED2(contains, outcome.out, "PCI address");
  EXPECT_NE(folder.read("drain"), "");
  EXPECT_EQ(fleet({"--expect-gpus", "2"}).exit_code, 1);
  EXPECT_EQ(fleet({"--expect-gpus", "1", "--expect-model", "h100"}).exit_code, 0);
  EXPECT_EQ(folder.read("drain"), "");
}

TEST(Bringup, NamesItsNodeAndWritesMetricsThatReportRepeats) {
  const ScratchDirectory folder;
  run_program({"bringup", "--node", "gpu7", "--expect-gpus", "8", "-o", folder.path("a.json"), "-o",
               folder.path("a.prom")},
              {kNoGpu.front(), "SLURMD_NODENAME=other"});
  EXPECT_TRUE(
      contains(folder.read("a.prom"), "\nfp8bench_bringup_check{check=\"gpu_count\",node=\"gpu7\"} 3\n"));
  EXPECT_EQ(run_program({"report", folder.path("a.json"), "-o", folder.path("b.prom")}).exit_code, 0);
  EXPECT_EQ(folder.read("b.prom"), folder.read("a.prom"));
}

TEST(Bringup, NoOtherResultIsWrittenAsMetrics) {
  const ScratchDirectory folder;
  for (Words words :
       std::vector<Words>{{"run", "smoke"},
                          {"info"},
                          {"report", source_path("tests/data/reports/gate_h100.json")},
                          {"report", source_path("tests/compat/inputs/reports/baseline.json")}}) {
    words.insert(words.end(), {"-o", folder.path("a.prom")});
    const Outcome outcome = run_program(words, kNoGpu);
    EXPECT_EQ(outcome.exit_code, 2) << words[1];
    EXPECT_TRUE(contains(outcome.err, "only the results of `bringup` and `fleet`")) << outcome.err;
  }
}

TEST(Bringup, ThePublishedReportsHaveNoSerialNumber) {
  for (const char* path : {"results/h100/bringup.json", "results/h200/bringup.json"})
    EXPECT_EQ(values_of(read_file(source_path(path), 1 << 20), "serial"), Words{}) << path;
}

TEST(Bringup, BadFlagsAreRefusedByName) {
  for (Words words : std::vector<Words>{{"--duration", "0"},
                                        {"--duration", "5s", "--quick"},
                                        {"--watchdog", "1s"},
                                        {"--gpus", "0,"},
                                        {"--gpus", "cpu"},
                                        {"--expect-gpus", "0"},
                                        {"--node", " "},
                                        {"--node", "a\nb"},
                                        {"--inject", "17"},
                                        {"--inject", "sm=-1"}}) {
    words.insert(words.begin(), "bringup");
    const Outcome outcome = run_program(words, kNoGpu);
    EXPECT_EQ(outcome.exit_code, 2) << words[2];
    EXPECT_TRUE(contains(outcome.err, words[1])) << outcome.err;
  }
}

class FleetCommand : public testing::Test {
 protected:
  std::string add_node(const std::string& name, const std::string& from = "", const std::string& to = "") {
    std::string text = read_file(source_path("tests/data/bringup_h100.json"), 1 << 20);
    const std::string node = values_of(text, "node").at(0);
    text.replace(text.find("\"node\": ") + 8, node.size(), "\"" + name + "\"");
    text.replace(text.find("GPU-") + 4, 1, name.substr(name.size() - 1));  // each node has its own
    return folder_.write(name + ".json", text.replace(text.find(from), from.size(), to));
  }

  ScratchDirectory folder_;
};

TEST_F(FleetCommand, ListsMissingNodesAndWritesABaselineThatBringupTakes) {
  add_node("gpu1");
  add_node("gpu3");
  const std::string baseline = folder_.path("baseline.json");
  const Words command{"fleet",  folder_.path(), "--write-baseline",
                      baseline, "-o",           folder_.path("fleet.json")};
  EXPECT_EQ(run_program(command).exit_code, 0);
  EXPECT_EQ(run_program(command).exit_code, 0) << "its own files must not trip a second run";
  EXPECT_EQ(run_program({"bringup", "--baseline", baseline}, kNoGpu).exit_code, 3);
  for (const char* file : {"baseline.json", "fleet.json"}) {
    EXPECT_TRUE(contains(run_program({"report", folder_.path(file)}).out, "H100")) << file;
  }
  const Outcome outcome = run_program({"fleet", folder_.path(), "--expect-nodes", "gpu[1-4]"});
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_TRUE(contains(outcome.out, "No report from: gpu2, gpu4")) << outcome.out;
}

TEST_F(FleetCommand, AWarningFailsOnlyUnderStrict) {
  const std::string file = add_node("gpu1", "\"slowdowns\": []", "\"slowdowns\": null");
  EXPECT_EQ(run_program({"fleet", file}).exit_code, 0);
  EXPECT_EQ(run_program({"fleet", file, "--strict"}).exit_code, 1);
}

TEST_F(FleetCommand, ADifferenceFailsUnderStrictUnlessTheFleetIsMixedOnPurpose) {
  add_node("gpu1");
  add_node("gpu2", "580.178.04", "570.86.15");
  const Outcome outcome = run_program({"fleet", folder_.path(), "--strict"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.out, "gpu2: the driver is 570.86.15")) << outcome.out;
  EXPECT_EQ(run_program({"fleet", folder_.path(), "--strict", "--mixed"}).exit_code, 0);
}

TEST_F(FleetCommand, JudgesTheReadingsAndNotTheSavedVerdict) {
  const std::string file = add_node("gpu1", "\"mismatches\": 0", "\"mismatches\": 1");
  EXPECT_EQ(run_program({"report", file, "--strict"}).exit_code, 0);
  EXPECT_EQ(run_program({"fleet", file}).exit_code, 1);
  for (const char* unfit : {"0", "GPU-f"})
    EXPECT_EQ(run_program({"fleet", file, "--cleared", unfit}).exit_code, 2);
  EXPECT_EQ(run_program({"fleet", file, "--cleared", "gpu-1"}).exit_code, 1)
      << "its latest run is still wrong";
}

TEST_F(FleetCommand, NoOutputReplacesANodesReport) {
  const std::string first = add_node("gpu1");
  const std::string second = add_node("gpu2");
  const std::string saved = folder_.read("gpu1.json");
  const std::string twice = folder_.path("twice.json");
  for (const Words& words : {Words{"fleet", "-o", first, second},
                             {"fleet", "--write-baseline", first, second},
                             {"report", "-o", first, second},
                             {"report", "-o", first, second, add_node("gpu3")},
                             {"fleet", second, "-o", twice, "--write-baseline", twice}}) {
    EXPECT_EQ(run_program(words).exit_code, 2) << words[0] << " " << words[1];
  }
  EXPECT_EQ(folder_.read("gpu1.json"), saved);
  EXPECT_EQ(run_program({"bringup", "-o", first}, kNoGpu).exit_code, 3);
}

TEST_F(FleetCommand, AHugeReportIsRefusedUnread) {
  const std::string file = add_node("gpu1");
  std::filesystem::resize_file(file, std::uintmax_t{5} << 30);  // a hole, which takes no space
  for (const Words& words :
       {Words{"fleet", file}, {"report", file}, {"compare", file, file}, {"bringup", "--baseline", file}}) {
    const Outcome outcome = run_program(words, kNoGpu);
    EXPECT_EQ(outcome.exit_code, 2) << words[0];
    EXPECT_TRUE(contains(outcome.err, "gpu1.json: larger than the limit of 1024 MiB")) << outcome.err;
  }
}

TEST_F(FleetCommand, BadInputIsRefusedAndNoReportIsOverwritten) {
  EXPECT_EQ(run_program({"fleet", folder_.path()}).exit_code, 2);
  const std::string file = add_node("gpu1");
  EXPECT_EQ(run_program({"fleet", folder_.path(), "-o", file}).exit_code, 2);
  EXPECT_EQ(run_program({"fleet", file, "--write-baseline", file}).exit_code, 2);
  EXPECT_EQ(run_program({"bringup", "--baseline", file, "-o", file}, kNoGpu).exit_code, 2);
  for (const char* damage : {"\"kind\": \"run\"", "\"kind\": "}) {
    add_node("gpu2", "\"kind\": \"bringup\"", damage);
    const Outcome outcome = run_program({"fleet", folder_.path()});
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_TRUE(contains(outcome.err, "gpu2.json")) << outcome.err;
  }
}

class GpuBringupLarge : public testing::Test {
 protected:
  void SetUp() override {
    // Only a machine with a usable GPU gets as far as refusing this SM.
    static const bool has_gpu = run_program({"bringup", "--inject", "sm=9999"}).exit_code == 2;
    if (!has_gpu) GTEST_SKIP() << "needs a GPU with FP8";
  }

  [[nodiscard]] Words command(Words flags) const {
    flags.insert(flags.begin(), {"bringup", "-o", folder_.path("a.json")});
    return flags;
  }

  [[nodiscard]] Words saved(const std::string& key) const {
    return std::filesystem::exists(folder_.path("a.json")) ? values_of(folder_.read("a.json"), key) : Words{};
  }

  // Also false as soon as the program has ended.
  static bool while_running(const RunningProgram& program, const std::function<bool()>& condition) {
    return eventually([&] { return condition() || has_ended(program.pid()); }) && !has_ended(program.pid());
  }

  ScratchDirectory folder_;
};

TEST_F(GpuBringupLarge, InjectionFailsTheGpuAndNamesTheSm) {
  const Outcome outcome = run_program(command({"--gpus", "0", "--duration", "1s", "--inject", "sm=11"}));
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.out, "SM 11 is faulty")) << outcome.out;
  EXPECT_EQ(saved("injected"), Words{"true"});
  EXPECT_EQ(saved("faulty_sm"), Words(6, "11")) << outcome.out;
}

TEST_F(GpuBringupLarge, AFlippedBitInMemoryIsNamedByItsAddress) {
  const Outcome outcome =
      run_program(command({"--gpus", "0", "--duration", "1s", "--inject", "memory=5000000002"}));
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_PRED2(contains, outcome.out, "bytes 5000000000 to 5000000003 (bits 0x00010000");
}

TEST_F(GpuBringupLarge, TwoWorkersOnOneGpuFinishWhileAStoppedAndAKilledOneFail) {
  RunningProgram program(command({"--gpus", "0,0,0,0", "--duration", "1s", "--watchdog", "8s"}));
  ASSERT_TRUE(while_running(
      program, [&] { return saved("stage").size() == 4 && saved("stage")[1] != "\"start-up\""; }));
  const Words workers = saved("worker_pid");
  ASSERT_GT(std::min(std::stoi(workers[0]), std::stoi(workers[1])), 0);
  kill(std::stoi(workers[0]), SIGKILL);
  kill(std::stoi(workers[1]), SIGSTOP);
  const Outcome outcome = program.wait();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(saved("ending"), (Words{"\"crashed\"", "\"hung\"", "\"finished\"", "\"finished\""}))
      << outcome.out;
  const Words verdicts = saved("verdict");  // the node's comes first
  EXPECT_EQ(std::count(verdicts.begin(), verdicts.end(), "\"FAIL\""), 3) << outcome.out;
  EXPECT_EQ(saved("to_peer_gbps").size(), 2);
}

TEST_F(GpuBringupLarge, ASignalLeavesAnUndecidedReport) {
  RunningProgram program(command({"--gpus", "0"}));
  ASSERT_TRUE(while_running(program, [&] { return !saved("passes").empty(); }));
  kill(program.pid(), SIGTERM);
  EXPECT_EQ(program.wait().exit_code, 128 + SIGTERM);
  EXPECT_EQ(saved("complete"), Words{"false"});
  EXPECT_EQ(saved("verdict"), Words(2, "\"UNDECIDED\""));
  EXPECT_EQ(saved("mismatches"), Words{"0"});
}

}  // namespace
}  // namespace fp8bench::test
