// `compare` and `report`, as users run them.
#include <gtest/gtest.h>

#include <filesystem>

#include "support/program.hpp"

namespace fp8bench::test {
namespace {

// A report with one timed row.
std::string report_with(const std::string& time_us, const std::string& status = "pass",
                        const std::string& device = "H100") {
  return R"({"schema": 1, "kind": "run", "complete": true, "device": {"name": ")" + device +
         R"("}, "timing": {}, "results": [{"id": "gemm/1x2x3/row/bf16", "kernel": "fp8bench", "status": ")" +
         status + R"(", "time_us": {"median": )" + time_us + "}}]}";
}

TEST(CompareCommand, AllowDeclinedExcusesOnlyWhatAPluginDeclined) {
  const ScratchDirectory scratch;
  for (const std::string declined : {"true", "false"}) {
    std::string text = report_with("100");
    text.insert(text.size() - 2,
                R"(, {"id": "gemm/1x2x3/row/bf16", "kernel": "plugin:a", "status": "skip", "declined": )" +
                    declined + "}");
    const std::string path = scratch.write("run.json", text);
    for (Words words : {Words{"compare", path, path, "--strict"}, Words{"report", path, "--strict"}}) {
      EXPECT_EQ(run_program(words).exit_code, 3);
      words.emplace_back("--allow-declined");
      EXPECT_EQ(run_program(words).exit_code, declined == "true" ? 0 : 3) << words.front();
    }
  }
}

TEST(CompareCommand, JudgesTheRaceInOneReportAndReportOnlyShowsIt) {
  const ScratchDirectory scratch;
  std::string text = report_with("50");
  for (const char* row :
       {R"("plugin:old", "time_us": {"median": 100}})", R"("plugin:new", "time_us": {"median": 110}})"})
    text.insert(text.size() - 2,
                std::string(R"(, {"id": "gemm/1x2x3/row/bf16", "status": "pass", "kernel": )") + row);
  const std::string path = scratch.write("race.json", text);
  EXPECT_EQ(run_program({"compare", path, "--versus", "old"}).exit_code, 1);
  EXPECT_EQ(run_program({"compare", path, "--versus", "old", "--max-slowdown", "12%"}).exit_code, 0);
  EXPECT_EQ(run_program({"compare", path, "--versus", "new"}).exit_code, 0);
  EXPECT_EQ(run_program({"compare", path, "--versus", "newer"}).exit_code, 2);

  const Outcome no_plugin =
      run_program({"compare", source_path("results/h100/example.json"), "--versus", "cublaslt"});
  EXPECT_EQ(no_plugin.exit_code, 2);
  EXPECT_PRED2(contains, no_plugin.err, "`fp8bench report FILE --versus cublaslt`");

  const Outcome shown = run_program({"report", path, "--versus", "old", "--strict"});
  EXPECT_EQ(shown.exit_code, 0) << shown.err;
  for (const char* part : {"Speedup over plugin:old", "2.00", "0.91"})
    EXPECT_PRED2(contains, shown.out, part);
  EXPECT_EQ(run_program({"report", path, "--versus", "newer"}).exit_code, 2);
  EXPECT_EQ(
      run_program({"report", source_path("results/h100/bringup.json"), "--versus", "fastest"}).exit_code, 2);
}

TEST(ReportCommand, SaysWhichKindsItReads) {
  const Outcome outcome = run_program({"report", source_path("results/h100/probe.json")});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_PRED2(contains, outcome.err, "`advise`, `bringup` and `fleet`");
}

TEST(CompareCommand, TakesTheBaselinesOfTheCurrentGpuModel) {
  const ScratchDirectory scratch;
  const std::string h100 = scratch.write("h100.json", report_with("100"));
  const std::string h200 = scratch.write("h200.json", report_with("70", "pass", "H200"));
  for (const auto& [device, exit_code] : {std::pair("H100", 0), {"H200", 1}, {"L40S", 3}}) {
    const std::string current = scratch.write("current.json", report_with("100", "pass", device));
    EXPECT_EQ(run_program({"compare", h200, h100, current}).exit_code, exit_code) << device;
  }
}

TEST(RunCommand, TakesTheBaselinesOfItsOwnDevice) {
  const ScratchDirectory scratch;
  const auto run = [](Words words) {
    words.insert(words.begin(), {"run", "--device", "cpu", "--m", "1", "--n", "128", "--k", "128"});
    return run_program(words).exit_code;
  };
  const std::string h100 = scratch.write("h100.json", report_with("100"));
  ASSERT_EQ(run({"-o", scratch.path("cpu.json")}), 0);
  EXPECT_EQ(run({"--baseline", h100}), 3);
  EXPECT_EQ(run({"--baseline", h100, "--baseline", scratch.path("cpu.json")}), 0);
}

TEST(CompareCommand, ExitsByTheRuling) {
  const ScratchDirectory scratch;
  const std::string baseline = scratch.write("main.json", report_with("100"));
  struct Entry {
    std::string current;
    std::vector<std::string> flags;
    int exit_code;
    const char* says;
  };
  const std::vector<Entry> cases{
      {report_with("104"), {}, 0, "Gate passed"},
      {report_with("80"), {"--strict"}, 0, "1 faster"},
      {report_with("110"), {}, 1, "+10.0%"},
      {report_with("110"), {"--json"}, 1, R"("verdict": "slower")"},
      {report_with("110"), {"--max-slowdown", "12%"}, 0, "Gate passed"},
      {report_with("110"), {"--max-slowdown", "8"}, 1, "1 slower"},
      {report_with("101.5"), {"--max-slowdown", "1%"}, 0, "1 undecided"},
      {report_with("101.5"), {"--max-slowdown", "1%", "--strict"}, 3, "1 undecided"},
      {report_with("100", "fail"), {}, 1, "1 wrong"},
      {report_with("110", "pass", "H200"), {}, 3, "H100 in the baseline and H200"},
      {report_with("100", "pass", "H200"), {"--force"}, 0, "forced"},
      {report_with("100"), {"--max-slowdown", "0.05"}, 2, "write 5% or 0.05%"},
      {report_with("100"), {"--max-slowdown", "nan"}, 2, "not a percentage"},
      {report_with("100").substr(0, 90), {}, 2, "current.json: not valid JSON"},
      {R"({"schema": 2, "kind": "run"})", {}, 2, "newer"},
  };
  for (const Entry& entry : cases) {
    std::vector<std::string> arguments{"compare", baseline, scratch.write("current.json", entry.current)};
    arguments.insert(arguments.end(), entry.flags.begin(), entry.flags.end());
    const Outcome outcome = run_program(arguments);
    EXPECT_EQ(outcome.exit_code, entry.exit_code) << entry.says;
    EXPECT_TRUE(contains(entry.exit_code == 2 ? outcome.err : outcome.out, entry.says))
        << outcome.out << outcome.err;
  }
  EXPECT_EQ(run_program({"compare", baseline}).exit_code, 2);
}

TEST(ReportCommand, WritesEveryFormatAndJudgesOnlyUnderStrict) {
  const ScratchDirectory scratch;
  std::vector<std::string> arguments{"report", scratch.write("in.json", report_with("100", "fail"))};
  const std::vector<std::string> names{"r.json", "r.csv", "r.md", "r.xml", "r.html"};
  for (const std::string& name : names) arguments.insert(arguments.end(), {"-o", scratch.path(name)});
  const Outcome outcome = run_program(arguments);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_FALSE(contains(outcome.out, "\x1b")) << "a file is no terminal";
  for (const std::string& name : names)
    EXPECT_TRUE(contains(scratch.read(name), "gemm/1x2x3/row/bf16")) << name;
  arguments.emplace_back("--strict");
  EXPECT_EQ(run_program(arguments).exit_code, 1);
}

TEST(ReportCommand, KeepsARunsComparison) {
  const ScratchDirectory scratch;
  const Words run{"run", "--device", "cpu", "--n", "8", "--k", "64"};
  const auto run_with = [&](Words flags) {
    flags.insert(flags.begin(), run.begin(), run.end());
    return run_program(flags).exit_code;
  };
  ASSERT_EQ(run_with({"--m", "1,2", "-o", scratch.path("main.json")}), 0);
  ASSERT_EQ(run_with({"--m", "1", "--baseline", scratch.path("main.json"), "-o", scratch.path("a.json"), "-o",
                      scratch.path("a.md")}),
            1);
  EXPECT_EQ(run_program(
                {"report", scratch.path("a.json"), "-o", scratch.path("b.json"), "-o", scratch.path("b.md")})
                .exit_code,
            0);
  EXPECT_EQ(scratch.read("b.json"), scratch.read("a.json"));
  EXPECT_EQ(scratch.read("b.md"), scratch.read("a.md"));
  EXPECT_EQ(run_program({"report", scratch.path("a.json"), "--strict"}).exit_code, 1);

  ASSERT_EQ(run_with({"--m", "3", "-o", scratch.path("c.json")}), 0);
  EXPECT_PRED2(contains, run_program({"report", scratch.path("a.json"), scratch.path("c.json")}).err,
               "left out");
}

TEST(ReportCommand, ReadsUtf8WithAMarkAndRefusesOtherEncodings) {
  const ScratchDirectory scratch;
  std::string wide = "\xFF\xFE";
  for (const char letter : report_with("100")) wide += {letter, '\0'};
  const std::string path = scratch.write("wide.json", wide);
  EXPECT_PRED2(contains, run_program({"report", path}).err, "wide.json: it is not UTF-8");
  EXPECT_PRED2(contains, run_program({"compare", path, path}).err, "wide.json: it is not UTF-8");
  const std::string marked = scratch.write("marked.json", "\xEF\xBB\xBF" + report_with("100"));
  EXPECT_PRED2(contains, run_program({"report", marked}).out, "1 passed");
}

TEST(ReportCommand, RefusesABadOutputBeforeWritingAny) {
  const ScratchDirectory scratch;
  const std::string input = scratch.write("in.json", report_with("100"));
  for (const std::string& output : {input, scratch.path("r.pdf"), scratch.path("absent/r.md")}) {
    EXPECT_EQ(run_program({"report", input, "-o", scratch.path("good.md"), "-o", output}).exit_code, 2)
        << output;
  }
  EXPECT_FALSE(std::filesystem::exists(scratch.path("good.md")));
  EXPECT_EQ(scratch.read("in.json"), report_with("100"));
}

}  // namespace
}  // namespace fp8bench::test
