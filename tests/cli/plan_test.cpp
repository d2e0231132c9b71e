#include <gtest/gtest.h>

#include "support/program.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

TEST(PlanCommand, ListsTheCasesOfFlagsAlone) {
  const Outcome outcome = run_program({"plan", "--m", "1,16", "--nk", "[[64,128]]", "--bias", "--granularity",
                                       "row,block", "--accumulate", "precise,fast", "--filter", "gemm/16x*"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_PRED2(contains, outcome.out, "gemm/16x64x128/row/bf16/accumulate=fast/bias=true");
  EXPECT_PRED2(contains, outcome.out, "3 cases");
  EXPECT_PRED2(contains, outcome.err, "left out 2 cases");
}

TEST(PlanCommand, PrintsJson) {
  const Outcome outcome =
      run_program({"plan", "--json", "--model", "llama-3-8b", "--m", "1", "--filter", "*layer=o/*"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_PRED2(contains, outcome.out, "\"gemm/1x4096x4096/tensor/bf16/layer=o/model=llama-3-8b\"");
  EXPECT_PRED2(contains, outcome.out, "\"layer_count\"");
}

TEST(PlanCommand, WritesTheSchemaToAFile) {
  const ScratchDirectory scratch;
  const Outcome outcome = run_program({"plan", "--schema", "-o", scratch.path("schema.json")});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_PRED2(contains, outcome.out, "json-schema.org");
  EXPECT_EQ(scratch.read("schema.json"), outcome.out);
}

TEST(PlanCommand, NeverWritesOverACheckpointsIndex) {
  const ScratchDirectory scratch;
  const std::string shard = scratch.write("a.safetensors", file_content({{"w", filled("BF16", {4, 8})}}));
  const std::string text = R"({"weight_map": {"w": "a.safetensors"}})";
  const std::string index = scratch.write("model.safetensors.index.json", text);
  for (const Words& source : {Words{"--weights", scratch.path()}, Words{"--weights", index},
                              Words{"--weights", shard, "--activations", scratch.path()}}) {
    Words words{"plan", "-o", index};
    words.insert(words.end(), source.begin(), source.end());
    EXPECT_PRED2(contains, run_program(words).err, "it is an input");
    EXPECT_EQ(scratch.read("model.safetensors.index.json"), text);
  }
}

TEST(PlanCommand, RefusesBadInputWithExit2) {
  const ScratchDirectory scratch;
  const std::string good = scratch.write("good.json", R"({"shapes": [1, 2, 3]})");
  const std::vector<std::pair<std::vector<std::string>, std::string>> examples{
      {{"plan"}, "nothing to run"},
      {{"plan", "smok"}, "did you mean 'smoke'?"},
      {{"plan", scratch.path()}, "directory"},
      {{"plan", scratch.write("bad.json", R"({"m": "many"})")}, "bad.json:1:2: m: 'many'"},
      {{"plan", source_path("tests/data/reports/gate_h100.json")}, "a report, not a config"},
      {{"plan", "--model", "llama-3-8b", "--op", "quantize"}, "only gemm, linear, grouped_gemm, mlp and moe"},
      {{"plan", good, "--dtype", "fp64"}, "--dtype: 'fp64' is not a choice"},
      {{"plan", good, "--kernels", "fp8bench:portabel"}, "did you mean 'fp8bench:portable'"},
      {{"plan", "--schema", "-o", scratch.path("schema.md")}, "only .json"},
      {{"plan", good, "-o", good}, "it is an input"},
  };
  for (const auto& [arguments, message] : examples) {
    const Outcome outcome = run_program(arguments);
    EXPECT_EQ(outcome.exit_code, 2) << message;
    EXPECT_EQ(outcome.out, "");
    EXPECT_PRED2(contains, outcome.err, message);
  }
}

}  // namespace
}  // namespace fp8bench::test
