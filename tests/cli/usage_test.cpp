#include <gtest/gtest.h>

#include "support/program.hpp"

namespace fp8bench::test {
namespace {

TEST(Usage, MistakesExitTwoWithTheWayOut) {
  const std::vector<std::pair<Words, std::string>> mistakes{
      {{}, "Subcommands"},
      {{"rnu"}, "did you mean `run`"},
      {{"smoke.json"}, "fp8bench run smoke.json"},
      {{"run", "--granularty", "row"}, "did you mean --granularity"},
      {{"run", "-m", "4"}, "two dashes: --m"},
      {{"run", "smoke", "--baseline"}, "--baseline needs a value"},
      {{"run", "smoke", "--baseline", ""}, "--baseline needs a value"},
      {{"run", "smoke", "--baseline=", "--strict"}, "--baseline needs a value"},
      {{"run", "smoke", "--baseline", "--strict"}, "--baseline needs a value"},
      {{"run", "smoke", "another"}, "fp8bench run --help"},
      {{"run", "smoke", "--case-timeout", "0"}, "above zero"},
      {{"run", "smoke", "--case-timeout", "nan"}, "above zero"},
      {{"run", "smoke", "--case-timeout", "3 days"}, "above zero"},
      {{"run", "smoke", "--shard", "0/2"}, "from 1 to N"},
      {{"run", "smoke", "--max-slowdown", "3%"}, "add --baseline"},
      {{"run", "smoke", "--force"}, "add --baseline"},
      {{"run", "smoke", "--resume"}, "-o FILE.json"},
      {{"run", "smoke", "--kernels", "cublasl"}, "cublaslt"},
      {{"run", "smoke", "--kernels", "plugin:mine"}, "--plugin"},
      {{"r\x1b[2J"}, "r\\x1b[2J"},
  };
  for (const auto& [words, advice] : mistakes) {
    const Outcome outcome = run_program(words);
    EXPECT_EQ(outcome.exit_code, 2) << advice;
    EXPECT_EQ(outcome.out, "");
    EXPECT_PRED2(contains, outcome.err, advice);
  }
}

TEST(Usage, SuggestsOnlyWhatIsNear) {
  const auto error_of = [](const char* flag, const char* value) {
    return run_program({"plan", "--shapes", "1x8x8", flag, value}).err;
  };
  EXPECT_PRED2(contains, error_of("--beta", "1"), "has no option --beta. `fp8bench plan --help`");
  EXPECT_PRED2(contains, error_of("--granularity", "nvfp4"), "is not a choice. The choices: tensor");
  EXPECT_PRED2(contains, error_of("--dtaa", "1"), "did you mean --data?");
  EXPECT_PRED2(contains, error_of("--accum", "fast"), "did you mean --accumulate?");
  EXPECT_PRED2(contains, error_of("--granularity", "blok"), "did you mean 'block'?");
}

TEST(Usage, TheHelpOfCheckNamesEveryOperationThatHasAFile) {
  const std::string help = run_program({"check", "--help"}).out;
  for (const std::string op : {"gemm", "quantize", "dequantize", "grouped_gemm", "rmsnorm_quantize",
                               "swiglu_quantize", "mlp", "moe"})
    EXPECT_PRED2(contains, help, "\n  " + op + " ");
}

TEST(Usage, HelpAndVersionAreNoErrors) {
  const std::vector<std::pair<Words, std::string>> requests{
      {{"--help"}, "Subcommands"},   {{"help"}, "Subcommands"}, {{"run", "-h"}, "--resume"},
      {{"help", "run"}, "--resume"}, {{"version"}, "(commit "}, {{"--version"}, "(commit "}};
  for (const auto& [words, text] : requests) {
    const Outcome outcome = run_program(words);
    EXPECT_EQ(outcome.exit_code, 0) << text;
    EXPECT_PRED2(contains, outcome.out, text);
  }
}

TEST(Usage, OptionsMayBeSpelledAsKeysAndABareSwitchLeavesTheConfigAlone) {
  const ScratchDirectory scratch;
  const std::string config = scratch.write("one.json", R"({"n": 16, "k": 16})");
  const Outcome bare = run_program({"plan", "--M=3", "--Weight_Format", "e5m2", "--bias", config});
  EXPECT_PRED2(contains, bare.out, "gemm/3x16x16/tensor/bf16/bias=true/weight_format=e5m2") << bare.err;
  const Outcome axis = run_program({"plan", "--m", "3", "--bias", "false,true", config, "--json"});
  EXPECT_PRED2(contains, axis.out, "tensor/bf16\"");
  EXPECT_PRED2(contains, axis.out, "bf16/bias=true\"");
}

}  // namespace
}  // namespace fp8bench::test
