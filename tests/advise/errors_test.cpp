#include "commands/advise/errors.hpp"

#include <gtest/gtest.h>

#include "base/text/text.hpp"
#include "commands/advise/findings.hpp"
#include "commands/advise/plan.hpp"
#include "record/samples.hpp"
#include "support/paths.hpp"
#include "support/tensor_files.hpp"

namespace fp8bench::test {
namespace {

using namespace advise;

class AdviceErrors : public testing::Test {
 protected:
  Advice advice_on(const TensorMap& weights, const TensorMap& inputs, Flags flags = {}) {
    flags.insert({{"weights", {scratch_.write("w.safetensors", file_content(weights))}},
                  {"activations", {scratch_.write("x.safetensors", file_content(inputs))}},
                  {"m", {"1,8"}}});
    AdvicePlan plan = plan_advice(flags, {}, {});
    add_errors(plan.advice, plan.judged, [](std::size_t /*index*/) {});
    return plan.advice;
  }

  static Errors errors_of(const Advice& advice, int64_t tokens, Mode mode) {
    return advice.find(tokens, mode)->errors.value_or(Errors{});
  }

  ScratchDirectory scratch_;
  const OwnedTensor kOnes = floats({16, 128}, {1});
};

// FP8 holds each token exactly, but under the scale of the large one it flushes the other seven to zero.
TEST_F(AdviceErrors, ShowTheTokensThatALargeOneDestroys) {
  OwnedTensor spiky = floats({8, 128}, {1});
  std::fill_n(spiky.values<float>(), 128, 0x1p30F);
  const Advice advice = advice_on({{"a.weight", kOnes}, {"b.weight", kOnes}},
                                  {{"a.input", floats({8, 128}, {1})}, {"b.input", spiky}});
  for (const auto& [tokens, mode] :
       {std::pair{8, Mode::tensor}, {1, Mode::calibrated}, {8, Mode::calibrated}}) {
    const Errors errors = errors_of(advice, tokens, mode);
    ASSERT_EQ(errors.matrices, 2);
    EXPECT_LT(errors.median, 1e-6);
    EXPECT_EQ(errors.p99, 1);
    EXPECT_EQ(errors.worst.front().layer, "b.weight");
    EXPECT_EQ(errors.worst.front().median, 1);
    EXPECT_FALSE(errors.sampled);
  }
  // A token that is alone in its pass has a scale of its own.
  for (const auto& [tokens, mode] : {std::pair{1, Mode::tensor}, {8, Mode::row}, {8, Mode::block}}) {
    EXPECT_EQ(errors_of(advice, tokens, mode).matrices, 2);
    EXPECT_LT(errors_of(advice, tokens, mode).p99, 1e-6);
  }
  EXPECT_TRUE(has(findings(advice).back(), "The errors support row, block or mx."));
}

TEST_F(AdviceErrors, LeaveOutWhatEnginesDoNotQuantizeUnlessAsked) {
  const TensorMap weights{{"embed_tokens.weight", kOnes},
                          {"lm_head.weight", kOnes},
                          {"mlp.gate.weight", kOnes},
                          {"mlp.gate_proj.weight", kOnes}};
  const Advice advice = advice_on(weights, {{"hidden", kOnes}});
  EXPECT_EQ(errors_of(advice, 1, Mode::row).matrices, 1);
  EXPECT_TRUE(has(joined(advice.notes), "left out 3 tensors that engines do not quantize"));
  EXPECT_EQ(errors_of(advice_on(weights, {{"hidden", kOnes}}, {{"tensors", {"*"}}}), 1, Mode::row).matrices,
            4);
}

TEST_F(AdviceErrors, OfAnFp8CheckpointAreOnlyThoseOfItsMode) {
  const Advice advice = advice_on({{"a.weight", filled("F8_E4M3", {256, 256}, 0x38)},
                                   {"a.weight_scale_inv", floats({2, 2}, {1})},
                                   {"b.weight", floats({16, 256}, {1})}},
                                  {{"hidden", floats({8, 256}, {1})}});
  EXPECT_EQ(errors_of(advice, 8, Mode::block).matrices, 2);
  EXPECT_FALSE(advice.find(8, Mode::row)->errors);
  EXPECT_TRUE(has(joined(findings(advice)), "those of the activations alone"));
  EXPECT_TRUE(has(findings(advice).back(), "no modes to compare by error"));
}

TEST_F(AdviceErrors, NoteWeightsOfAnotherModel) {
  const Advice advice = advice_on({{"a.weight", kOnes}}, {{"a.input", kOnes}}, {{"model", {"llama-3-8b"}}});
  EXPECT_TRUE(has(joined(advice.notes), "are they another model's?"));
}

}  // namespace
}  // namespace fp8bench::test
