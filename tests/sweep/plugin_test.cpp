#include "contenders/plugin.hpp"

#include <gtest/gtest.h>

#include "contenders/asked.hpp"
#include "record/json.hpp"
#include "record/json_fields.hpp"
#include "support/program.hpp"
#include "sweep/target.hpp"

namespace fp8bench {
namespace {

std::string plugin_path(const std::string& name) {
  return test::build_path("plugins/lib" + name + "_plugin.so");
}

test::Outcome run_plugin(const std::string& library, const std::string& flaw,
                         std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"run", "--json", "--plugin", library});
  return test::run_program(flags, {"WRONG_PLUGIN=" + flaw});
}

const std::vector<std::string> kTinyGemm{"--m", "2", "--n", "16", "--k", "16"};

TEST(Plugin, ABadLibraryIsBadInputWithOrWithoutAGpu) {
  const std::string host = plugin_path("host");
  struct Bad {
    std::string library, flaw, cause;
  };
  for (const Bad& bad : std::vector<Bad>{{host + ".missing", "", "No such file"},
                                         {test::source_path("CMakeLists.txt"), "", "invalid ELF"},
                                         {test::source_path("tests"), "", "not a file"},
                                         {plugin_path("entryless"), "", "lacks the entry point"},
                                         {host, "version", "version 2"},
                                         {host, "null", "returned NULL"},
                                         {host, "name", "its name"},
                                         {host, "half", "launch_gemm"},
                                         {host, "exit", "while loading it"}}) {
    const test::Outcome outcome = run_plugin(bad.library, bad.flaw, kTinyGemm);
    EXPECT_EQ(outcome.exit_code, 2) << bad.cause;
    EXPECT_PRED2(test::contains, outcome.err, bad.library);
    EXPECT_PRED2(test::contains, outcome.err, bad.cause);
  }
  const test::Outcome twice = run_plugin(host, "", {"smoke", "--plugin", host});
  EXPECT_EQ(twice.exit_code, 2);
  EXPECT_PRED2(test::contains, twice.err, "both called plugin:host");
}

TEST(Plugin, IsASkipOnTheCpuAndCannotPrintIntoTheReport) {
  std::vector<std::string> flags = kTinyGemm;
  flags.insert(flags.end(), {"--device", "cpu", "--strict", "--kernels", "plugin:host"});
  const test::Outcome outcome = run_plugin(plugin_path("host"), "chatty", flags);
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_PRED2(test::contains, outcome.err, "hello from the plug-in");
  const Report report = report_from_json(outcome.out, "output");
  ASSERT_EQ(report.rows.size(), 2U);
  EXPECT_EQ(report.rows[1].kernel, "plugin:host");
  EXPECT_EQ(report.rows[1].verdict.status, Status::skip);
}

TEST(Plugin, FindsItsScalesByTheHeadersFormulaAndCanDecline) {
  const auto plugin = load_plugins({plugin_path("host")}).front();
  EXPECT_FALSE(plugin->takes(*test::Asked({.op = "quantize"}).pipeline.steps.back()));
  Case spec{.m = 2,
            .n = 129,
            .k = 192,
            .granularity = Granularity::block,
            .weight_granularity = Granularity::block};
  EXPECT_EQ(test::Asked(spec).offer_of(*plugin).refusal, "fp32 only");

  spec.dtype = WideType::fp32;
  test::Asked asked(spec);
  const StepOffer entry = asked.offer_of(*plugin);
  EXPECT_EQ(entry.variant, "scales_only");
  EXPECT_EQ(entry.workspace_bytes, 132U);
  const std::vector<float> x_scales{1, 3, 0, 0, 2, 5, 0, 0};   // by K block, then by row
  const std::vector<float> w_scales{1, 4, 0, 0, 7, 11, 0, 0};  // by 128 rows, then by K block
  std::vector<float> out(2 * 129);
  const Tensors buffers{
      {{"x_scale", {x_scales.data()}}, {"w_scale", {w_scales.data()}}, {"out", {out.data()}}}};
  entry.bind(buffers, out.data())(nullptr);
  EXPECT_EQ(out.front(), 128 * 1 * 1 + 64 * 2 * 4);
  EXPECT_EQ(out.back(), 128 * 3 * 7 + 64 * 5 * 11);
  EXPECT_THROW(entry.bind(buffers, nullptr)(nullptr), std::runtime_error);
}

class GpuPlugin : public testing::Test {
 protected:
  void SetUp() override {
    if (!search_gpu("auto", false).found) GTEST_SKIP() << "no GPU";
  }

  // Of the cases with M = 16 and 32, only the first provokes the plug-in, and only its row may suffer.
  static void expect_wrong(const std::string& flaw, Status status, std::vector<std::string> flags = {}) {
    SCOPED_TRACE(flaw);
    const test::ScratchDirectory scratch;
    const std::string config = scratch.write("sweep.json", R"({"device": "auto", "granularity": "row",
        "m": [16, 32], "k": 256, "sweeps": [{"n": 128}, {"op": "quantize"}], "timing": {"max_time_s": 0.02}})");
    flags.push_back(config);
    const test::Outcome outcome = run_plugin(plugin_path("wrong"), flaw, flags);
    EXPECT_EQ(outcome.exit_code, status == Status::fail ? 1 : 3) << outcome.err;
    const Report report = report_from_json(outcome.out, "output");
    EXPECT_TRUE(report.complete);
    EXPECT_GE(report.rows.size(), 6U);
    for (const Row& row : report.rows) {
      const bool provoked = row.kernel == "plugin:wrong" && field_or<int64_t>(row.fields, "m", 0) == 16;
      EXPECT_EQ(row.verdict.status, provoked ? status : Status::pass) << json_text(json_of(row));
      EXPECT_EQ(row.time_us.has_value(), !provoked) << json_text(json_of(row));
    }
  }
};

TEST_F(GpuPlugin, TheExampleIsCheckedAndTimedInEveryOperation) {
  const test::ScratchDirectory scratch;
  const std::string config = scratch.write("sweep.json", R"({"device": "auto", "m": 20, "k": 400, "sweeps": [
      {"op": ["gemm", "linear"], "n": 144, "granularity": ["tensor", "row", "block"], "bias": true},
      {"op": "quantize", "granularity": "row"}], "timing": {"max_time_s": 0.02}})");
  const test::Outcome outcome = run_plugin(plugin_path("example"), "", {config});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  int timed = 0;
  for (const Row& row : report_from_json(outcome.out, "output").rows) {
    if (row.kernel != "plugin:example") continue;
    // In `linear` it runs both stages, and its quantizer declines all but rows.
    const bool declines = row.id.starts_with("linear") && !test::contains(row.id, "/row/");
    EXPECT_EQ(row.verdict.status, declines ? Status::skip : Status::pass) << json_text(json_of(row));
    timed += row.time_us ? 1 : 0;
  }
  EXPECT_EQ(timed, 5);
}

TEST_F(GpuPlugin, FaultyResultsFailTheirRow) {
  for (const char* flaw : {"last-element", "writes-nothing", "past-the-end", "before-the-start"}) {
    expect_wrong(flaw, Status::fail);
  }
}

TEST_F(GpuPlugin, ADumpedFailureFailsCheckToo) {
  const test::ScratchDirectory dumps;
  expect_wrong("garbage", Status::fail, {"--dump-failures", dumps.path()});
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(dumps.path())) {
    EXPECT_EQ(test::run_program({"check", file.path()}).exit_code, 1) << file.path();
    ++files;
  }
  EXPECT_EQ(files, 2);
}

TEST_F(GpuPlugin, AFaultCostsOnlyItsRow) {
  for (const char* flaw : {"launch-error", "crash", "fault"}) {
    expect_wrong(flaw, Status::error, {"--filter", "gemm/*"});
  }
}

TEST_F(GpuPlugin, AFaultyKernelThatHangsCostsOnlyItsRow) {
  expect_wrong("hang", Status::error, {"--filter", "gemm/*", "--case-timeout", "6s"});
}

}  // namespace
}  // namespace fp8bench
