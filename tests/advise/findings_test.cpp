#include "commands/advise/findings.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/text/text.hpp"
#include "commands/advise/json.hpp"
#include "commands/advise/present.hpp"
#include "record/samples.hpp"
#include "support/refusal.hpp"

namespace fp8bench::test {
namespace {

using namespace advise;

struct ModeFigures {
  double ms;
  double worst_p99 = 0.05;
  double p99 = 0.04;
};

// Of tensor, row and block scales at 32 tokens. Alone takes a quarter more, and cuBLASLt twice as long; bf16
// takes 20 ms.
Advice advice_of(const std::array<ModeFigures, 3>& figures) {
  Advice advice{.model = "m",
                .device = {"GPU"},
                .timing = TimingMethod{},
                .values = Values::real,
                .captured_tokens = 512};
  advice.lines.push_back({32, Mode::bf16, {{.layer = "qkv", .count = 1000, .cublaslt_us = 20}}});
  for (const Mode mode : {Mode::tensor, Mode::row, Mode::block}) {
    const auto [ms, worst_p99, p99] = figures[advice.lines.size() - 1];
    advice.lines.push_back({32,
                            mode,
                            {{"qkv", "id", 1000, false, 1.25 * ms, ms, 2 * ms}},
                            Errors{0.03, p99, false, 7, {{"<b>|down", 0.03, worst_p99}}}});
  }
  return advice;
}

std::string all_findings(const Advice& advice) { return joined(findings(advice), "\n"); }

TEST(Findings, SayWhenModesDoNotDiffer) {
  const std::string text = all_findings(advice_of({{{10, 0.05}, {10.1, 0.052}, {10.2, 0.049}}}));
  EXPECT_TRUE(has(text, "With our kernels, the modes do not differ"));
  EXPECT_TRUE(
      has(text, "over bf16 is 1.60× alone and 2.00× chained with our kernels, and 1.00× with cuBLASLt."));
  EXPECT_TRUE(has(text, "Error: the modes do not differ"));
  EXPECT_TRUE(has(text, "The errors favour no mode, and none is faster"));
}

TEST(Findings, ChooseByTimeAmongEqualErrors) {
  const std::string text = all_findings(advice_of({{{11}, {10}, {12}}}));
  EXPECT_TRUE(has(text, "With our kernels, row is fastest; tensor takes 10% longer, block 20%."));
  EXPECT_TRUE(has(text, "The errors favour no mode, and time over these token counts favours row."));
}

TEST(Findings, ChooseByTheFastestContender) {
  Advice advice = advice_of({{{11}, {10}, {12}}});
  advice.lines[1].layers[0].cublaslt_us = 5;
  EXPECT_TRUE(has(findings(advice).back(), "time over these token counts favours tensor."));
}

TEST(Findings, ChooseByTheTimeAlone) {
  Advice advice = advice_of({{{11}, {10}, {12}}});
  advice.lines[3].layers[0].chained_us = 1;
  const std::string text = all_findings(advice);
  EXPECT_TRUE(has(text, "With our kernels, row is fastest; tensor takes 10% longer, block 20%."));
  EXPECT_TRUE(has(text, "time over these token counts favours row."));
}

TEST(Findings, ChooseByErrorAndGiveItsCostInTime) {
  EXPECT_TRUE(has(findings(advice_of({{{10, 0.3}, {11, 0.1}, {12}}})).back(),
                  "The errors support block. That takes 20% longer than the fastest mode"));
  EXPECT_TRUE(has(findings(advice_of({{{10, 0.3}, {10.1}, {12}}})).back(),
                  "support row or block; of those, time over these token counts favours row. No other mode "
                  "is clearly faster"));
  // Each is clearly better on one figure.
  EXPECT_TRUE(has(findings(advice_of({{{10, 0.3, 0.03}, {10}, {10}}})).back(), "The errors favour no mode"));
}

TEST(Findings, NameTheFigureThatDiffersAndTheWorstLayers) {
  const std::string text = all_findings(advice_of({{{10, 0.3}, {11, 0.1}, {12}}}));
  EXPECT_TRUE(has(text, "differ most in the worst layer: tensor 30.00%, row 10.00%, block 5.00%."));
  EXPECT_TRUE(has(text, "with tensor: <b>|down (30.00%).\nWorst layers with block: <b>|down (5.00%)."));
}

TEST(Findings, DrawNothingFromSyntheticErrors) {
  Advice advice = advice_of({{{10, 0.3}, {11}, {12}}});
  for (const Values values : {Values::generated, Values::real_weights}) {
    advice.values = values;
    EXPECT_TRUE(
        has(findings(advice).back(),
            "Synthetic data support no choice by error, and time over these token counts favours tensor."));
  }
}

TEST(Findings, SayWhenFp8IsNoFaster) {
  EXPECT_TRUE(
      has(findings(advice_of({{{17}, {22}, {23}}})).back(), "No mode is faster than bf16 with m = 32."));
  EXPECT_FALSE(has(findings(advice_of({{{15}, {22}, {23}}})).back(), "than bf16"));
}

TEST(Findings, ClaimNoSpeedupOverOneGemmForEachExpert) {
  Advice advice = advice_of({{{10}, {10}, {10}}});
  for (Line& line : advice.lines)
    line.layers.push_back({"experts", "id", 1000, true, 1, 1, line.mode == Mode::row ? 50 : 500});
  const std::string text = all_findings(advice);
  EXPECT_TRUE(
      has(text, "Outside the routed experts, the best speedup over bf16 is 1.60× alone and 2.00× chained"));
  EXPECT_TRUE(has(text, "told each expert's rows in advance"));
  EXPECT_FALSE(has(text, "With cuBLASLt"));
}

TEST(Findings, SupportNoChoiceAfterAWrongResultOrAnInfinity) {
  Advice advice = advice_of({{{10, HUGE_VAL}, {10, HUGE_VAL}, {10, HUGE_VAL}}});
  EXPECT_TRUE(has(findings(advice).back(), "NaN or infinite in every mode"));
  advice.ruling = Ruling::failed;
  EXPECT_TRUE(has(findings(advice).back(), "wrong result"));
}

TEST(AdviceFormats, ShowOneTableAndOneChartAndEndWithTheConclusion) {
  Advice advice = advice_of({{{10, 0.3}, {11}, {12}}});
  advice.lines[3].errors = Errors{0.03, 0.04, true, 7, {{"up", 0.03, 0.05}}};
  const Presentation result = present_advice(advice);
  const std::string markdown = render_file(result, "a.md");
  EXPECT_TRUE(
      has(markdown, "| 32 | block | 15.000 | 12.000 | 24.000 | \\~3.00% | \\~4.00% | \\~5.00% | up |"));
  EXPECT_TRUE(has(terminal_text(result), "~ marks a figure from a sample"));
  EXPECT_TRUE(terminal_text(result).ends_with("evaluation.\n"));
  EXPECT_TRUE(has(render_file(result, "a.csv"), "32,block,15,12,24,0.03,0.04,0.05,up,true,real"));
  EXPECT_FALSE(has(render_file(result, "a.html"), "<b>|down"));
  for (const char* panel : {"A forward pass, 32 tokens", "Error per token, 32 tokens", "sampled"})
    EXPECT_TRUE(has(render_file(result, "a.svg"), panel));
}

TEST(AdviceFormats, JsonReadsBackWholeAndIsRefusedWhereDamaged) {
  const Advice advice = advice_of({{{10, HUGE_VAL}, {11}, {12}}});
  const std::string text = advice_to_json(advice);
  const Advice again = advice_from_json(text, "a.json");
  EXPECT_EQ(advice_to_json(again), text);
  EXPECT_TRUE(has(terminal_text(present_advice(again)), "not finite"));
  EXPECT_TRUE(refused(
      [&] {
        advice_from_json(std::string(text).replace(text.find("\"lines\": ["), 8, "\"lines\": [], \"x\":"),
                         "a.json");
      },
      "must have lines"));
}

}  // namespace
}  // namespace fp8bench::test
