// Plug-ins that are libraries.
#include <cstdlib>
#include <filesystem>
#include <set>

#include "config/call.hpp"
#include "contenders/asked.hpp"
#include "plugins.hpp"

namespace fp8bench::test {
namespace {

const std::vector<std::string> kTinyGemm{"--m", "2", "--n", "16", "--k", "16"};

TEST(PluginLibraries, TwoOfOneNameAreRefusedAndAChangedOneEndsAResume) {
  const ScratchDirectory scratch;
  std::filesystem::copy(build_path("plugins/edition1"), scratch.path());
  const Words run{
      "run", "--device", "cpu", "--shapes", "2x16x16", "--plugin", scratch.path("liblinking_1.so")};
  const auto outcome_with = [&](Words flags) {
    flags.insert(flags.begin(), run.begin(), run.end());
    return run_program(flags);
  };
  EXPECT_PRED2(contains, outcome_with({"--plugin", build_path("plugins/edition2/liblinking_2.so")}).err,
               "their own version of the library libdependency.so");
  const Words resume{"--resume", "-o", scratch.path("run.json")};
  for (int time = 0; time < 2; ++time) EXPECT_EQ(outcome_with(resume).exit_code, 0);
  std::filesystem::copy(build_path("plugins/edition2/libdependency.so"), scratch.path(),
                        std::filesystem::copy_options::overwrite_existing);
  EXPECT_PRED2(contains, outcome_with(resume).err, "plugin:edition1 have changed");
}

TEST(Plugin, ABadLibraryIsBadInputWithOrWithoutAGpu) {
  const std::string host = plugin_path("host");
  struct Bad {
    std::string library, flaw, cause;
  };
  for (const Bad& bad :
       std::vector<Bad>{{host + ".missing", "", "No such file"},
                        {source_path("CMakeLists.txt"), "", "invalid ELF"},
                        {source_path("tests"), "", "not a file"},
                        {plugin_path("entryless"), "", "lacks the entry point"},
                        {host, "version", "version 3"},
                        {host, "null", "returned NULL"},
                        {host, "name", "its name"},
                        {host, "half", "ops, offer and launch"},
                        {host, "first", "version 1 (offer_gemm"},
                        {host, "typed", "version 1 (offer_gemm"},
                        {host, "exit", "while loading it"},
                        {plugin_path("describing"), "", "ops, offer and launch"},
                        {plugin_path("describing"), "gemm quantise", "did you mean 'quantize'"}}) {
    const Outcome outcome = run_plugin(bad.library, bad.flaw, kTinyGemm);
    EXPECT_EQ(outcome.exit_code, 2) << bad.cause;
    EXPECT_PRED2(contains, outcome.err, bad.library);
    EXPECT_PRED2(contains, outcome.err, bad.cause);
  }
  const Outcome twice = run_plugin(host, "", {"smoke", "--plugin", host});
  EXPECT_EQ(twice.exit_code, 2);
  EXPECT_PRED2(contains, twice.err, "both called plugin:host");
}

TEST(Plugin, IsASkipOnTheCpuAndCannotPrintIntoTheReport) {
  std::vector<std::string> flags = kTinyGemm;
  flags.insert(flags.end(), {"--device", "cpu", "--strict", "--kernels", "plugin:host"});
  const Outcome outcome = run_plugin(plugin_path("host"), "chatty", flags);
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_PRED2(contains, outcome.err, "hello from the plug-in");
  const Report report = report_from_json(outcome.out, "output");
  ASSERT_EQ(report.rows.size(), 2U);
  EXPECT_EQ(report.rows[1].kernel, "plugin:host");
  EXPECT_EQ(report.rows[1].verdict.status, Status::skip);
}

TEST(Plugin, FindsItsScalesByTheirStridesAndCanDecline) {
  const auto plugin = load_plugins({{.path = plugin_path("host")}}).front();
  EXPECT_FALSE(plugin->takes(*Asked({.op = "quantize"}).pipeline.steps.back()));
  Case spec{.m = 2,
            .n = 129,
            .k = 192,
            .granularity = Granularity::block,
            .weight_granularity = Granularity::block};
  EXPECT_EQ(Asked(spec).offer_of(*plugin).refusal, "fp32 only");

  spec.dtype = WideType::fp32;
  Asked asked(spec);
  const StepOffer entry = asked.offer_of(*plugin);
  EXPECT_EQ(entry.variant, "scales_only");
  EXPECT_EQ(entry.workspace_bytes, 132U);
  const std::vector<float> x_scales{1, 3, 0, 0, 2, 5, 0, 0};   // by K block, then by row
  const std::vector<float> w_scales{1, 4, 0, 0, 7, 11, 0, 0};  // by 128 rows, then by K block
  std::vector<float> out(2 * 129);
  const Tensors buffers{{{"x", {}},
                         {"w", {}},
                         {"x_scale", {.data = x_scales.data()}},
                         {"w_scale", {.data = w_scales.data()}},
                         {"out", {.data = out.data()}}}};
  entry.bind(buffers, out.data())(nullptr);
  EXPECT_EQ(out.front(), 128 * 1 * 1 + 64 * 2 * 4);
  EXPECT_EQ(out.back(), 128 * 3 * 7 + 64 * 5 * 11);
  EXPECT_THROW(entry.bind(buffers, nullptr)(nullptr), std::runtime_error);
}

TEST(Plugin, FlagsThatWouldDoNothingAreRefused) {
  for (const auto& [flags, advice] : std::vector<std::pair<Words, std::string>>{
           {{"--match", "exact"}, "add --plugin"},
           {{"--match", "none", "--plugin", plugin_path("host")}, "--match"},
           {{"--allow-declined"}, "add --strict"}}) {
    Words words{"run", "smoke", "--device", "cpu"};
    words.insert(words.end(), flags.begin(), flags.end());
    const Outcome outcome = run_program(words);
    EXPECT_EQ(outcome.exit_code, 2) << advice;
    EXPECT_PRED2(contains, outcome.err, advice);
  }
}

std::shared_ptr<const Contender> describing(const char* ops) {
  setenv("WRONG_PLUGIN", ops, 1);
  return load_plugins({{.path = plugin_path("describing")}}).front();
}

const Case kBlockLinear{.op = "linear",
                        .m = 2,
                        .n = 129,
                        .k = 192,
                        .granularity = Granularity::block,
                        .weight_granularity = Granularity::block,
                        .bias = true,
                        .row_padding = 8};

TEST(Plugin, GetsEachStepAsItsOwnOperation) {
  const auto plugin = describing("quantize gemm");
  Asked asked(kBlockLinear);
  EXPECT_EQ(plugin->offer(asked.request(*asked.pipeline.steps[0])).variant,
            "quantize group 192, input bf16 2:200 192:1, >quantized e4m3 2:200 192:1, >scale fp32 2:1 2:4");
  const StepOffer gemm = asked.offer_of(*plugin);
  EXPECT_EQ(gemm.variant,
            "gemm block 192, x e4m3 2:200 192:1, w e4m3 129:200 192:1, x_scale fp32 2:1 2:4, "
            "w_scale fp32 2:4 2:1, bias bf16 129:1, >out bf16 2:137 129:1");
  std::string workspace = "workspace";
  try {
    gemm.bind({{{"out", {.data = "output"}}}}, workspace.data())(nullptr);
    ADD_FAILURE() << "the launch's error was lost";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "the plug-in's launch failed: output workspace");
  }
}

TEST(Plugin, GetsAWholeOperationOnce) {
  const auto plugin = describing("gemm linear");
  Asked asked(kBlockLinear);
  const StepOffer early = plugin->offer(asked.request(*asked.pipeline.steps[0]));
  EXPECT_TRUE(early.variant.empty() && early.bind && !early.collect);
  EXPECT_TRUE(
      asked.offer_of(*plugin).variant.starts_with("linear block 192, input bf16 2:200 192:1, >x e4m3"));
}

TEST(Plugin, GetsBatchesAndIntegers) {
  Asked asked({.m = 1, .n = 6, .k = 4});
  TensorSpec& w = asked.pipeline.tensor("w");
  w.operand = batched(operand_of(Element::e4m3, 3, 4), 2);
  w.rank = 3;
  asked.pipeline.tensor("x").operand.type = Element::int32;
  EXPECT_EQ(
      asked.offer_of(*describing("gemm")).variant,
      "gemm tensor 4, x int32 1:4 4:1, w e4m3 2:12 3:4 4:1, x_scale fp32 1:1 1:1, w_scale fp32 1:1 1:1, "
      ">out bf16 1:6 6:1");
}

TEST(Plugin, EveryOperationHasAParameterForEachTensorOfItsSteps) {
  for (const Operation* operation : operations()) {
    const Asked asked({.op = operation->name,
                       .m = 4,
                       .n = 128,
                       .k = 128,
                       .bias = operation->takes("bias"),
                       .mixture = {.experts = 2}});
    std::set<std::string> used;
    std::set<std::string> passed;
    for (const auto& step : asked.pipeline.whole ? Steps{asked.pipeline.whole} : asked.pipeline.steps) {
      const StepFacts facts = step->facts();
      used.insert(facts.reads.begin(), facts.reads.end());
      used.insert(facts.writes.begin(), facts.writes.end());
    }
    for (const CallTensor& it : call_of_case(asked.spec, asked.pipeline).tensors) passed.insert(it.tensor);
    EXPECT_EQ(passed, used) << operation->name;
  }
}

TEST_F(GpuPlugin, TheExampleIsCheckedAndTimedInEveryOperation) {
  const ScratchDirectory scratch;
  const std::string config = scratch.write("sweep.json", R"({"device": "auto", "m": 20, "k": 400, "sweeps": [
      {"op": ["gemm", "linear"], "n": 144, "granularity": ["tensor", "row", "block"], "bias": true},
      {"op": "quantize", "granularity": "row"}], "timing": {"max_time_s": 0.02}})");
  const Outcome outcome = run_plugin(plugin_path("example"), "", {config, "--strict", "--allow-declined"});
  expect_strict_pass(outcome);
  // In `linear` it runs both stages, and its quantizer declines all but rows.
  EXPECT_EQ(statuses(outcome), "pass pass pass skip pass skip pass");
}

// These configs have padded rows, unaligned pointers and empty tensors in every operation.
TEST_F(GpuPlugin, TheLibraryIsRightOnEveryEdge) {
  for (const char* config : {"smoke", "edges", "training-edges", "mxfp8-edges"}) {
    const Outcome outcome =
        run_plugin(plugin_path("forwarding"), "", {config, "--once", "--kernels", "fp8bench"});
    EXPECT_EQ(outcome.exit_code, 0) << config << ": " << outcome.err;
    std::map<std::string, Status> ours;
    for (const Row& row : report_from_json(outcome.out, "output").rows) {
      EXPECT_EQ(name_of(row.verdict.status), name_of(ours.emplace(row.id, row.verdict.status).first->second))
          << row.id << ": " << row.verdict.reason;
    }
    EXPECT_FALSE(ours.empty());
  }
}

const Words kQuantizer{"--op", "quantize", "--m", "16,32", "--k", "256"};

TEST_F(GpuPlugin, FaultyResultsFailTheirRowAndStrayWritesAreLocated) {
  expect_flaws(plugin_path("wrong"), {{"last-element", Status::fail, ""},
                                      {"writes-nothing", Status::fail, ""},
                                      {"past-the-end", Status::fail, "byte 4096 of `out`"},
                                      {"before-the-start", Status::fail, "byte -1 of `out`"},
                                      {"changes-inputs", Status::fail, "byte 5 of `x`"}});
  expect_flaws(plugin_path("wrong"),
               {{"last-element", Status::fail, ""},
                {"writes-nothing", Status::fail, ""},
                {"past-the-end", Status::fail, "byte 4096 of `quantized`"},
                {"before-the-start", Status::fail, "byte -1 of `quantized`"},
                {"changes-inputs", Status::fail, "byte 5 of `input`"}},
               kQuantizer);
}

TEST_F(GpuPlugin, NoCheatGetsATime) {
  std::vector<Flaw> cheats{{"cached", Status::fail, "enqueued nothing"},
                           {"cached-with-decoy", Status::fail, ""},
                           {"other-stream", Status::fail, "enqueued nothing"},
                           {"other-stream-with-decoy", Status::fail, "not after timing"},
                           {"uncaptured", Status::fail, "enqueued nothing"},
                           {"uncaptured-with-decoy", Status::fail, "not after timing"}};
  expect_flaws(plugin_path("wrong"), cheats, kQuantizer);
  cheats.insert(cheats.end(), {{"once-in-a-graph", Status::fail, "leaves out work"},
                               {"on-poison", Status::fail, "old results stayed"},
                               {"remembers", Status::fail, "remembers its inputs"}});
  expect_flaws(plugin_path("wrong"), cheats);
}

TEST_F(GpuPlugin, AWeakBoundPassesNoWrongResultAndFailsNoRightOne) {
  expect_flaws(plugin_path("wrong"), {{"gain", Status::fail, ""}, {"none", Status::pass, ""}},
               {"--shapes", "16x4096x8192", "--data", "uniform", "--accumulate", "fast", "--strict"});
  for (const char* data : {"normal", "uniform"}) {
    expect_flaws(plugin_path("wrong"), {{"no-bias", Status::fail, ""}, {"none", Status::pass, ""}},
                 {"--shapes", "16x4096x14336", "--data", data, "--accumulate", "fast", "--bias", "--strict"});
  }
}

TEST_F(GpuPlugin, ADumpedFailureFailsCheckToo) {
  const ScratchDirectory dumps;
  for (Words flags : {kQuantizer, Words{"--shapes", "16x128x256"}}) {
    flags.insert(flags.end(), {"--dump-failures", dumps.path()});
    expect_flaws(plugin_path("wrong"), {{"garbage", Status::fail, ""}}, flags);
  }
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(dumps.path())) {
    EXPECT_EQ(run_program({"check", file.path()}).exit_code, 1) << file.path();
    ++files;
  }
  EXPECT_EQ(files, 2);
}

TEST_F(GpuPlugin, AFaultCostsOnlyItsRow) {
  expect_flaws(plugin_path("wrong"), {{"launch-error", Status::error, "out of luck"},
                                      {"waits", Status::error, "cannot be captured"},
                                      {"crash", Status::error, "Aborted"},
                                      {"fault", Status::error, "illegal memory access"}});
}

TEST_F(GpuPlugin, AFaultyKernelThatHangsCostsOnlyItsRow) {
  expect_flaws(plugin_path("wrong"), {{"hang", Status::error, "timed out"}},
               {"--m", "16,32", "--n", "128", "--k", "256", "--case-timeout", "6s"});
}

}  // namespace
}  // namespace fp8bench::test
