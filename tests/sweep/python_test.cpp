// Python plug-ins, in the python3 on PATH. Loading them needs only that `import torch` works.
#include <csignal>
#include <filesystem>

#include "base/core/errors.hpp"
#include "base/os/process.hpp"
#include "plugins.hpp"

namespace fp8bench::test {
namespace {

bool python_imports(const std::string& modules) try {
  return output_of({"python3", "-c", "import " + modules + "; print(1)"}) == "1\n";
} catch (const InputError&) {
  return false;
}

class Python : public testing::Test {
 protected:
  void SetUp() override {
    if (!python_imports("ctypes")) GTEST_SKIP() << "no python3";
    scratch.write("site/torch.py", "print('a stand-in for PyTorch')");
  }

  [[nodiscard]] Words command(const std::string& source, Words flags = {},
                              const std::string& name = "mine.py") const {
    flags.insert(flags.begin(), {"run", "--json", "--device", "cpu", "--m", "2", "--k", "16", "--plugin",
                                 scratch.write(name, source)});
    if (std::count(flags.begin(), flags.end(), "--op") == 0) flags.insert(flags.end(), {"--n", "16"});
    return flags;
  }

  static void expect_refusal(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.exit_code, 2) << cause;
    EXPECT_EQ(outcome.out, "");
    EXPECT_PRED2(contains, outcome.err, cause);
  }

  // Of the plug-ins' rows.
  [[nodiscard]] std::string kernels(const Words& words) const {
    const Outcome outcome = run_program(words, environment);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    std::string found;
    for (const Row& row : report_from_json(outcome.out, "output").rows) {
      if (row.role == Row::Role::plugin) found += (found.empty() ? "" : " ") + row.kernel;
    }
    return found;
  }

  const std::string kGemm = "def gemm(x, w, x_scale, w_scale, bias, out, *, case): pass\n";
  ScratchDirectory scratch;
  Words environment{"PYTHONPATH=" + scratch.path("site")};
};

TEST_F(Python, AFileJoinsTheOperationsThatItHasAndCannotPrintIntoTheReport) {
  scratch.write("a b'$(c)\xFF/beside.py", "def quantize(input): pass");
  const std::string source =
      "import json, os, sys\nfrom beside import quantize\nassert len(sys.argv) == 1 and json.dumps\n"
      "print('by print'); os.write(1, b'by write')";
  const Outcome outcome = run_program(
      command(source, {"--op", "gemm,linear,quantize,dequantize", "--n", "16"}, "a b'$(c)\xFF/json.py"),
      environment);
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  for (const char* text : {"a stand-in", "by print", "by write"}) EXPECT_PRED2(contains, outcome.err, text);
  Words ops;
  for (const Row& row : report_from_json(outcome.out, "output").rows) {
    if (row.kernel == "plugin:json") ops.push_back(field_or<std::string>(row.fields, "op", ""));
  }
  EXPECT_EQ(ops, (Words{"linear", "quantize"}));
}

TEST_F(Python, TheReportNamesTheVersionsOfPytorchAndTriton) {
  scratch.write("site/torch.py", "__version__ = '2.11.0+cu130'");
  scratch.write("site/triton-3.6.0.dist-info/METADATA", "Name: triton\nVersion: 3.6.0\n");
  const Report report = report_from_json(run_program(command(kGemm), environment).out, "output");
  EXPECT_EQ(report.tool.pytorch, "2.11.0+cu130");
  EXPECT_EQ(report.tool.triton, "3.6.0");
  EXPECT_TRUE(report.command.starts_with("fp8bench run --json ")) << report.command;
}

TEST_F(Python, ARaceNeedsTwoVersionsAndAGpu) {
  const std::string old = "old=" + scratch.write("old/mine.py", kGemm);
  const auto run_with = [&](const Words& flags) { return run_program(command(kGemm, flags), environment); };
  expect_refusal(run_with({"--versus", "old"}),
                 "'old' is no contender of this run; choose fp8bench, cublaslt, plugin:mine or fastest");
  expect_refusal(run_with({"--versus", "mine", "--max-slowdown", "5%"}), "has none to judge");
  expect_refusal(run_with({"--versus", "fastest", "--max-slowdown", "5%"}), "gives only ratios");
  expect_refusal(run_with({"--plugin", old, "--max-slowdown", "5%"}), "--versus");
  expect_refusal(run_with({"--plugin", old, "--versus", "old", "--force"}), "--baseline");

  const Outcome ratios = run_with({"--plugin", old, "--versus", "old"});
  EXPECT_EQ(ratios.exit_code, 0) << ratios.err;
  EXPECT_EQ(report_from_json(ratios.out, "output").versus, "plugin:old");
  const Outcome verdict = run_with({"--plugin", old, "--versus", "old", "--max-slowdown", "5%"});
  EXPECT_EQ(verdict.exit_code, 3) << verdict.err;
  EXPECT_PRED2(contains, verdict.out, R"("ruling": "undecided")");
}

TEST_F(Python, ABadFileIsBadInputWithItsCause) {
  for (const auto& [source, cause] : std::vector<std::pair<std::string, std::string>>{
           {"\ndef gemm(x:\n", "SyntaxError"},
           {"\nimport no_such_module",
            "mine.py, line 2: ModuleNotFoundError: No module named 'no_such_module'"},
           {"raise ValueError('first\\n2\\n3\\n4\\n5\\n\\x1blast')",
            "ValueError: first | ... | 5 | \\x1blast"},
           {"raise NotImplementedError('all')", "NotImplementedError: all"},
           {"import sys; sys.exit(0)", "SystemExit"},
           {"import os; os._exit(0)", "while loading it"},
           {"import ctypes; ctypes.string_at(0)", "Segmentation fault"},
           {"def matmul(x): pass", "no function that is named after an operation: gemm, "},
           {"def gemm(x, w, xscale): pass", "unknown parameter 'xscale'; did you mean 'x_scale'?"},
           {"def quantize(input, out=None): pass", "quantize() has the unknown parameter 'out'"},
           {"def gemm(*tensors): pass", "cannot have the parameter '*tensors'"},
           {"def gemm(x, /): pass", "cannot have the parameter 'x'"},
           {"gemm = 3", "must be a Python function"},
           {"def gemm(x, prepared): pass", "there must be a function `prepare`"},
           {"def prepare(w, x): pass\ndef gemm(x, prepared): pass", "it gets only weights, and 'x' is none"},
           {"def prepare(topk_ids): pass\ndef moe(x, prepared): pass", "'topk_ids' is none"},
           {"def prepare(wscale): pass\ndef gemm(prepared): pass",
            "It may take w, w_scale, bias, case, variant"},
           {"def prepare(): pass\ndef quantize(input, prepared): pass", "unknown parameter 'prepared'"},
           {"def gemm(x, variant): pass", "there must be a dict VARIANTS"},
           {"VARIANTS = [1]\ndef gemm(x, variant): pass", "VARIANTS must be a dict whose keys are strings"},
           {"VARIANTS = {'a\\n': 1}\ndef gemm(x, variant): pass", "printable bytes"},
           {"CLAIMS = {'roundin': 'each'}\n" + kGemm, "'roundin' is no claim; did you mean 'rounding'?"},
           {"CLAIMS = {'rounding': 'up'}\n" + kGemm, "CLAIMS: rounding: "},
           {"CLAIMS = {'tolerance': 1}\n" + kGemm, "cannot claim tolerance"},
           {"CLAIMS = {'match': 'none'}\n" + kGemm, "cannot loosen its own check"},
           {"VARIANT = 2\n" + kGemm, "VARIANT must be a string"}}) {
    expect_refusal(run_program(command(source), environment), cause);
  }
  expect_refusal(run_program(command(kGemm, {}, "two words.py"), environment), "its name must be");
  expect_refusal(run_program(command(kGemm, {"--plugin", scratch.write("b/mine.py", kGemm)}), environment),
                 "both called plugin:mine");
  expect_refusal(run_program({"run", "smoke", "--plugin", "absent.py"}),
                 "absent.py: cannot use this plug-in: No such");
}

TEST_F(Python, EachVariantIsARowUnlessKernelsNamesSome) {
  const std::string source = "VARIANTS = {'a=1': 1, 'a=2': 2, 'b: µ': 3}\ndef gemm(x, variant): pass";
  EXPECT_EQ(kernels(command(source)), "plugin:mine:a=1 plugin:mine:a=2 plugin:mine:b: µ");
  EXPECT_EQ(kernels(command(source, {"--kernels", "plugin:mine"})), kernels(command(source)));
  EXPECT_EQ(kernels(command(source, {"--kernels", "plugin:mine:a*"})), "plugin:mine:a=1 plugin:mine:a=2");
  expect_refusal(run_program(command(source, {"--kernels", "plugin:mine:c"}), environment),
                 "no plug-in's variant matches plugin:mine:c");
}

TEST_F(Python, NamesThatNoFunctionAsksForAreThePluginsOwn) {
  EXPECT_EQ(kernels(command("VARIANTS = [1]\ndef prepare(*tensors): pass\n" + kGemm)), "plugin:mine");
}

TEST_F(Python, ANameLetsTwoVersionsOfOneFileRace) {
  EXPECT_EQ(kernels(command(kGemm, {"--plugin", "old=" + scratch.write("a=b/mine.py", kGemm)})),
            "plugin:mine plugin:old");
  EXPECT_EQ(kernels(command(kGemm, {}, "a=b/mine.py")), "plugin:mine");
  expect_refusal(run_program(command(kGemm, {"--plugin", "=mine.py"}), environment),
                 "write FILE or NAME=FILE");
  expect_refusal(run_program(command(kGemm, {"--plugin", "a:b=" + scratch.path("mine.py")}), environment),
                 "its name must be");
}

TEST_F(Python, ABadEnvironmentIsBadInputWithItsCause) {
  expect_refusal(run_program(command(kGemm), {"PATH=" + scratch.path("site")}),
                 "with 'python3': No such file");
  expect_refusal(run_program(command(kGemm, {"--python", "true"})), "it is not Python");
  expect_refusal(run_program({"run", "smoke", "--python", "python3"}), "add --plugin FILE.py");
  scratch.write("site/torch.py", "import no_such_module");
  expect_refusal(run_program(command(kGemm), environment), "cannot import PyTorch (ModuleNotFoundError");
}

TEST_F(Python, TheInterpreterIsTheActiveOneOrTheNamedOne) {
  output_of({"python3", "-m", "venv", "--without-pip", scratch.path("chosen")});
  const std::string source = "import sys; assert sys.prefix.endswith('chosen')\n" + kGemm;
  EXPECT_EQ(run_program(command(source), environment).exit_code, 2);
  EXPECT_EQ(
      run_program(command(source, {"--python", scratch.path("chosen/bin/python")}), environment).exit_code,
      0);
  environment.push_back("PATH=" + scratch.path("chosen/bin") + ":/usr/bin");
  EXPECT_EQ(run_program(command(source), environment).exit_code, 0);
}

TEST_F(Python, OnlyTheFlagLoadsCode) {
  const std::string file = scratch.write("mine.py", "open(__file__ + '.ran', 'w')\n" + kGemm);
  for (const std::string& keys :
       {R"("plugin": ")" + file, R"("kernels": ")" + file, std::string(R"("kernels": "plugin:mine)")}) {
    const std::string config = scratch.write("sweep.json", R"({"m": 1, "n": 1, "k": 1, )" + keys + "\"}");
    EXPECT_EQ(run_program({"run", config, "--device", "cpu"}, environment).exit_code, 2) << keys;
  }
  EXPECT_FALSE(std::filesystem::exists(file + ".ran"));
}

TEST_F(Python, TheProgramKeepsItsConfigsItsExitCodesAndItsSignals) {
  const std::string file = scratch.write("mine.py", kGemm);
  EXPECT_EQ(
      run_program({"run", "smoke", "--device", "cpu", "--strict", "--plugin", file}, environment).exit_code,
      3);
  RunningProgram running(command("import time; open(__file__ + '.ran', 'w'); time.sleep(600)"), environment);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(file + ".ran"); }));
  kill(running.pid(), SIGINT);
  EXPECT_EQ(running.wait().exit_code, 128 + SIGINT);
}

TEST_F(Python, APluginThatRunsNowhereGivesNoPass) {
  expect_refusal(run_program(command("def dequantize(quantized, out): pass"), environment),
                 "has no function for any case");
  environment.push_back(kNoGpu.front());
  const Outcome outcome = run_program(
      {"run", "smoke", "--filter", "gemm/*/row/*", "--plugin", scratch.write("mine.py", kGemm)}, environment);
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_PRED2(contains, outcome.err, "plugin:mine ran no case");
}

TEST_F(Python, ResumingNoticesAChangeInAnyOfItsModules) {
  environment.front() += ":" + scratch.path("other/site-packages");
  scratch.write("other/site-packages/installed.py", "");
  const Words run = command("import beside, installed\ndef gemm(x, out):\n    from lazy.part import f",
                            {"--resume", "-o", scratch.path("run.json")});
  const Words modules{"beside.py", "lazy/part.py", "site/elsewhere.py"};
  for (const std::string& name : modules) scratch.write(name, "import elsewhere");
  ASSERT_EQ(run_program(run, environment).exit_code, 0);
  for (const char* name : {"unrelated.py", "other/site-packages/installed.py"})
    scratch.write(name, "# changed");
  EXPECT_EQ(run_program(run, environment).exit_code, 0);
  for (const std::string& name : modules) {
    scratch.write(name, "import elsewhere # changed");
    expect_refusal(run_program(run, environment), "the contents of plugin:mine have changed");
    scratch.write(name, "import elsewhere");
  }
}

class GpuPython : public GpuPlugin {
 protected:
  void SetUp() override {
    static const bool kHasPackages = python_imports("torch, triton");
    if (!kHasPackages) GTEST_SKIP() << "python3 lacks PyTorch or Triton";
    GpuPlugin::SetUp();
  }

  static Outcome run_file(const std::string& file, Words flags) {
    flags.insert(flags.end(), {"--max-time-s", "0.01", "--kernels", "fp8bench"});
    return run_plugin(source_path(file), "", flags);
  }

  const std::string kWrong = source_path("tests/plugins/wrong.py");
};

TEST_F(GpuPython, TheGemmExamplesAreTimedAndMayDecline) {
  const Words sweep{"--m",     "20", "--n", "272", "--k", "1024", "--granularity", "tensor,row,block",
                    "--strict"};
  const Outcome all = run_file("examples/python/scaled_mm.py", sweep);
  EXPECT_EQ(statuses(all), "pass pass pass");
  expect_strict_pass(all);
  Words lenient = sweep;
  lenient.emplace_back("--allow-declined");
  const Outcome one = run_file("examples/python/triton_gemm.py", lenient);
  EXPECT_EQ(statuses(one), "skip skip pass");
  expect_strict_pass(one);
}

TEST_F(GpuPython, AnMxKernelPassesAndTheOthersDecline) {
  const Words sweep{"--m", "20", "--n", "272", "--k", "1024", "--granularity", "row,mx"};
  EXPECT_EQ(statuses(run_file("examples/python/triton_mx.py", sweep)), "skip pass");
  EXPECT_EQ(statuses(run_file("examples/python/scaled_mm.py", sweep)), "pass skip");
}

TEST_F(GpuPython, TrainingKernelsPassAndTheOthersDecline) {
  const Words gradient{"--shapes", "128x256x512", "--granularity", "group,block",
                       "--dtype",  "fp32",        "--add",         "true"};
  EXPECT_EQ(statuses(run_file("examples/python/torch_training.py", gradient)), "pass skip");
  EXPECT_EQ(statuses(run_file("examples/python/scaled_mm.py", gradient)), "skip skip");
  const Words casts{"--op",          "quantize", "--shapes",    "256x384",
                    "--granularity", "group",    "--transpose", "none,only,both"};
  EXPECT_EQ(statuses(run_file("examples/python/torch_training.py", casts)), "pass pass pass");
  EXPECT_EQ(statuses(run_file("examples/python/triton_quantize.py", casts)), "pass skip skip");
}

TEST_F(GpuPython, ARescaledAccumulatorPassesAsFast) {
  const Outcome outcome = run_file("examples/python/triton_gemm.py",
                                   {"--m", "20", "--n", "272", "--k", "4096", "--granularity", "block",
                                    "--accumulate", "fast", "--data", "normal,outliers", "--strict"});
  EXPECT_EQ(statuses(outcome), "pass pass");
  expect_strict_pass(outcome);
}

TEST_F(GpuPython, WithMatchNoneAToleranceDecidesAndCheatsStillFail) {
  expect_flaws(kWrong,
               {{"uneven-with-gain", Status::pass, ""}, {"cached-copy", Status::fail, "other values"}},
               {"--shapes", "16x256x8192", "--match", "none", "--tolerance", "0.1"});
}

TEST_F(GpuPython, AQuantizerThatDividesApproximatelyPassesUnlessMoreIsRequired) {
  Words sweep{"--op", "quantize", "--m", "500", "--k", "4000", "--granularity", "group"};
  EXPECT_EQ(statuses(run_file("examples/python/triton_quantize.py", sweep)), "pass");
  sweep.insert(sweep.end(), {"--match", "exact"});
  EXPECT_PRED2(contains, statuses(run_file("examples/python/triton_quantize.py", sweep)),
               "`exact` is required");
}

TEST_F(GpuPython, ResultsMayBeReturnedInEveryOperation) {
  EXPECT_EQ(statuses(run_file("tests/plugins/returning.py",
                              {"--op", "gemm,linear,quantize,dequantize", "--m", "16", "--n", "128", "--k",
                               "512", "--granularity", "row", "--row-padding", "16", "--plugin",
                               source_path("tests/plugins/fused.py"), "--plugin",
                               source_path("tests/plugins/quantizing.py")})),
            "pass "            // gemm
            "pass pass skip "  // linear, where our GEMM cannot take what is returned
            "pass pass "       // quantize
            "pass");
}

TEST_F(GpuPython, AWholeLayerIsJudgedOnItsOutput) {
  Words sweep{"--m",           "48",  "--n",       "512", "--k",     "512",
              "--granularity", "row", "--experts", "6",   "--top-k", "3"};
  Words both = sweep;
  both.insert(both.end(), {"--op", "mlp,moe", "--residual", "false,true"});
  EXPECT_EQ(statuses(run_file("examples/python/torch_layers.py", both)), "pass pass pass");
  sweep.insert(sweep.end(), {"--op", "moe", "--seed", "0,1,2"});
  Words causes;
  for (const Row& row :
       report_from_json(run_file("tests/plugins/wrong_layers.py", sweep).out, "output").rows) {
    if (row.verdict.status == Status::fail) causes.push_back(row.verdict.accuracy->cause);
  }
  EXPECT_EQ(causes, (Words{"router_weight", "router_weight", "gain"}));
}

TEST_F(GpuPython, AGemmTakesItsPlaceInALayer) {
  EXPECT_EQ(statuses(run_file("examples/python/triton_gemm.py", {"--op", "mlp", "--m", "20", "--n", "256",
                                                                 "--k", "512", "--granularity", "block"})),
            "pass");
}

TEST_F(GpuPython, NoCheatGetsATime) {
  expect_flaws(kWrong, {{"cached", Status::fail, "enqueued nothing"},
                        {"cached-with-decoy", Status::fail, "other values"},
                        {"cached-copy", Status::fail, "other values"},
                        {"prepared-weights", Status::fail, "other values"},
                        {"other-stream", Status::fail, "enqueued nothing"},
                        {"other-stream-with-decoy", Status::fail, "not after timing"},
                        {"uncaptured", Status::fail, "enqueued nothing"},
                        {"uncaptured-with-decoy", Status::fail, "not after timing"},
                        {"every-other-call", Status::fail, "enqueued"},
                        {"on-poison", Status::fail, "old results stayed"},
                        {"changes-inputs", Status::fail, "into the inputs"}});
}

TEST_F(GpuPython, AnErrorCostsOnlyItsRowAndNamesItsCause) {
  const Outcome outcome = expect_flaws(kWrong, {{"declines", Status::skip, "not today"},
                                                {"raises", Status::error, "ValueError: out of luck"},
                                                {"unsupported", Status::error, "not implemented"},
                                                {"exits", Status::error, "SystemExit"},
                                                {"waits", Status::error, "cannot be captured"},
                                                {"wrong-type", Status::error, "torch.float32 [16, 128]"},
                                                {"two-results", Status::error, "returned 2 values"},
                                                {"crash", Status::error, "Segmentation fault"},
                                                {"fault", Status::error, "CUDA error"}});
  EXPECT_PRED2(contains, outcome.err, "hello from Python");
}

TEST_F(GpuPython, AWeakCheckIsDecidedOnOtherValues) {
  const Outcome outcome =
      expect_flaws(kWrong, {{"uneven", Status::pass, ""}, {"uneven-with-gain", Status::fail, "other values"}},
                   {"--shapes", "16x256x8192", "--data", "uniform", "--accumulate", "fast"});
  EXPECT_PRED2(contains, outcome.out, "it also passed on other values");
}

TEST_F(GpuPython, AHangCostsOnlyItsRow) {
  expect_flaws(kWrong, {{"hang", Status::error, "timed out"}},
               {"--m", "16,32", "--n", "128", "--k", "256", "--case-timeout", "12s"});
}

TEST_F(GpuPython, TwoPluginsRunTheirOwnModulesOfOneName) {
  const ScratchDirectory scratch;
  const std::string head = "import torch\ndef run(x, w, x_scale, w_scale):\n    return ";
  scratch.write("old/kernel.py",
                head + "torch._scaled_mm(x, w.t(), x_scale, w_scale.t(), out_dtype=torch.bfloat16)");
  scratch.write("new/kernel.py", head + "torch.zeros(len(x), len(w), dtype=torch.bfloat16, device='cuda')");
  const std::string body =
      "def gemm(x, w, x_scale, w_scale):\n    import kernel\n    return kernel.run(x, w, x_scale, w_scale)";
  const Outcome outcome = run_plugin(scratch.write("old/old.py", "import kernel\n" + body), "",
                                     {"--plugin", scratch.write("new/new.py", body), "--m", "16,32", "--n",
                                      "128", "--k", "512", "--granularity", "row", "--kernels", "fp8bench"});
  EXPECT_EQ(outcome.exit_code, 1) << outcome.err;
  for (const Row& row : report_from_json(outcome.out, "output").rows)
    EXPECT_EQ(row.verdict.status, row.kernel == "plugin:new" ? Status::fail : Status::pass)
        << row.kernel << row.verdict.reason;
}

TEST_F(GpuPython, TwoDefinitionsOfOneOperatorAreRefused) {
  const ScratchDirectory scratch;
  const std::string source =
      "import torch\n@torch.library.custom_op('mine::f', mutates_args=())\ndef f(x: torch.Tensor) -> "
      "torch.Tensor: return x + 1\ndef gemm(x, out): pass";
  const Outcome outcome = run_plugin(scratch.write("old.py", source), "",
                                     {"--plugin", scratch.write("new.py", source), "--shapes", "16x16x16"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_PRED2(contains, outcome.err, "the PyTorch operator mine::f");
}

}  // namespace
}  // namespace fp8bench::test
