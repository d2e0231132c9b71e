#include <gtest/gtest.h>

#include "commands/advise/json.hpp"
#include "support/program.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

constexpr const char* kSmallMixture =
    R"({"model_type": "qwen2_moe", "hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 2,
        "num_key_value_heads": 2, "moe_intermediate_size": 128, "shared_expert_intermediate_size": 256,
        "num_experts": 4, "num_experts_per_tok": 2})";

TEST(AdviseCommand, GivesTheErrorsWithoutAGpuAndItsFileRendersAgain) {
  const ScratchDirectory scratch;
  const std::string model = scratch.write("config.json", kSmallMixture);
  const Outcome outcome = run_program({"advise", "--model", model, "-o", scratch.path("a.json")}, kNoGpu);
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_PRED2(contains, outcome.out, "Nothing was timed");
  EXPECT_PRED2(contains, outcome.out, "The data are synthetic");
  const advise::Advice advice = advise::advice_from_json(scratch.read("a.json"), "a.json");
  ASSERT_EQ(advice.lines.size(), 18);
  for (const advise::Line& line : advice.lines) {
    // Rounding to e4m3 costs each operand 2.65%.
    EXPECT_NEAR(line.errors.value_or(advise::Errors{}).median, line.mode == advise::Mode::bf16 ? 0 : 0.037,
                0.002);
  }
  EXPECT_EQ(run_program({"report", scratch.path("a.json"), "--strict"}).out, outcome.out);
  EXPECT_EQ(run_program({"advise", "--model", model, "--device", "0"}, kNoGpu).exit_code, 3);
  EXPECT_EQ(run_program({"advise", "--model", model, "-o", model}, kNoGpu).exit_code, 2);
}

TEST(AdviseCommand, TakesACheckpointsOwnModelButNeedsNone) {
  const ScratchDirectory scratch;
  scratch.write("model.safetensors", file_content({{"a.weight", floats({16, 256}, {1, 2, 3})}}));
  const Words command{"advise", "--weights", scratch.path(), "--json"};
  scratch.write("config.json", kSmallMixture);
  EXPECT_NE(advise::advice_from_json(run_program(command, kNoGpu).out, "output").model, "");
  scratch.write("config.json", R"({"model_type": "mamba"})");
  const Outcome unknown = run_program(command, kNoGpu);
  EXPECT_EQ(unknown.exit_code, 0);
  EXPECT_PRED2(contains, unknown.err, "nothing is timed");
  EXPECT_PRED2(contains, unknown.out, "the activations are synthetic");
  EXPECT_EQ(run_program({"advise", "--weights", scratch.path(), "--tp", "2"}, kNoGpu).exit_code, 2);
}

TEST(GpuAdviseCommand, HasATimeForEveryModeAndLibrary) {
  const ScratchDirectory scratch;
  const Outcome outcome = run_program({"advise", "--model", scratch.write("m.json", kSmallMixture), "--m",
                                       "32", "--device", "0", "--cublaslt-search", "false", "--json"});
  if (contains(outcome.err, "no usable GPU")) GTEST_SKIP() << outcome.err;
  ASSERT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
  for (const advise::Line& line : advise::advice_from_json(outcome.out, "output").lines) {
    const bool runs = line.mode != advise::Mode::mx;  // which `moe` lacks
    EXPECT_EQ(line.pass_ms(&advise::LayerTime::cublaslt_us).has_value(), runs) << outcome.out;
    EXPECT_EQ(line.pass_ms(&advise::LayerTime::chained_us).has_value(),
              runs && line.mode != advise::Mode::bf16);
  }
}

}  // namespace
}  // namespace fp8bench::test
