#include "commands/advise/times.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text/text.hpp"
#include "commands/advise/plan.hpp"
#include "record/samples.hpp"
#include "support/refusal.hpp"

namespace fp8bench::test {
namespace {

using namespace advise;

// Each case as "op layer NxK*count".
std::string pass_of(const Flags& flags) {
  std::vector<std::string> parts;
  for (const Case& spec : plan_advice(flags, {"block"}, {}).pass.value_or(Plan{}).cases) {
    const Layer layer = spec.layer.value_or(Layer{});
    parts.push_back(fmt::format("{} {} {}x{}*{}", spec.op, layer.name, spec.n, spec.k, layer.count));
  }
  return joined(parts);
}

TEST(AdvicePass, HasEveryLayerOnceAndMlpsWhole) {
  EXPECT_EQ(pass_of({{"model", {"llama-3-8b"}}, {"m", {"32"}}}),
            "linear qkv 6144x4096*32, linear o 4096x4096*32, mlp mlp 14336x4096*32");
  const std::string dense =
      "linear qkv_a 2112x7168*61, linear q_b 3072x1536*61, linear kv_b 4096x512*61, linear o 7168x2048*61, "
      "mlp mlp 2304x7168*3, mlp shared 256x7168*58, ";
  Flags flags{{"model", {"deepseek-v3"}}, {"tp", {"8"}}, {"m", {"32"}}};
  EXPECT_EQ(pass_of(flags), dense + "moe experts 256x7168*58");
  flags["ep"] = {"4"};
  EXPECT_EQ(pass_of(flags), dense + "moe experts 1024x7168*58");
  flags["ep"] = {"16"};
  EXPECT_EQ(pass_of(flags), dense + "moe experts 2048x7168*58");
}

TEST(AdvicePass, NotesACutBlockOnlyWhereExpertsAreSliced) {
  const auto notes = [](const std::string& ep) {
    return joined(
        plan_advice({{"model", {"qwen3-235b-a22b"}}, {"tp", {"8"}}, {"ep", {ep}}}, {}, {}).advice.notes);
  };
  EXPECT_TRUE(has(notes("1"), "128-block"));
  EXPECT_EQ(notes("2"), "`mx` has no times, since a layer of routed experts cannot be run in MXFP8");
}

TEST(AdvicePass, IsRefusedWhereALayerWouldBeLostOrCountedTwice) {
  for (const auto& [key, value, cause] : std::vector<std::array<std::string, 3>>{
           {"ep", "24", "ep 24 does not divide the 256 experts"},
           {"ep", "12", "one must divide the other"},
           {"tp", "4,8", "--tp: advise takes one value"},
           {"routing", "uniform,skewed", "--routing: advise takes one value"},
           {"model", "deepseek-v3,qwen3-32b", "--model: advise takes one value"},
           {"m", "0,1", "at least one token"},
           {"activations", "x.safetensors", "--activations needs --weights"}}) {
    Flags flags{{"model", {"deepseek-v3"}}, {"tp", {"8"}}};
    flags[key] = {value};
    EXPECT_TRUE(refused([&] { pass_of(flags); }, cause));
  }
  EXPECT_TRUE(refused([] { pass_of({{"model", {"llama-3-8b"}}, {"ep", {"2"}}}); }, "no routed experts"));
  EXPECT_TRUE(refused([] { pass_of({}); }, "give --model, --weights, or both"));
}

// DeepSeek-V3 has 363 layers. Each takes 10 µs, 12 alone, 20 with cuBLASLt, and 30 in bf16; twice that for
// blocks.
class AdviceTimes : public testing::Test {
 protected:
  AdviceTimes() {
    for (const Case& spec : cases_) {
      const double unit = spec.granularity == Granularity::block ? 2 : 1;
      for (const std::string& kernel : spec.kernels) {
        Row& row = report_.rows.emplace_back(gemm_row(1, kernel,
                                                      unit * (kernel == "fp8bench"   ? 10
                                                              : kernel == "cublaslt" ? 20
                                                                                     : 30)));
        row.id = spec.id;
        if (kernel == "fp8bench") row.time_alone_us = TimeUs{12 * unit};
      }
    }
  }

  Advice timed() {
    Advice advice = plan_.advice;
    add_times(advice, cases_, report_);
    return advice;
  }

  // In microseconds, of each line.
  static std::string sums_of(const Advice& advice) {
    std::vector<std::string> lines;
    for (const Line& line : advice.lines) {
      const auto sum = [&](const Timer& timer) {
        return std::lround(1000 * line.pass_ms(timer).value_or(0));
      };
      lines.push_back(fmt::format("{} {} {} {}", name_of(line.mode), sum(&LayerTime::alone_us),
                                  sum(&LayerTime::chained_us), sum(&LayerTime::cublaslt_us)));
    }
    return joined(lines);
  }

  AdvicePlan plan_ =
      plan_advice({{"model", {"deepseek-v3"}}, {"tp", {"8"}}, {"m", {"32"}}}, {"block,row"}, {});
  std::vector<Case> cases_ = plan_.pass.value_or(Plan{}).cases;
  Report report_ = gemm_report({});
};

TEST_F(AdviceTimes, AreEachLayersTimesItsCount) {
  const Advice advice = timed();
  EXPECT_EQ(sums_of(advice), "bf16 0 0 10890, row 4356 3630 7260, block 8712 7260 14520");
  EXPECT_EQ(advice.lines[1].pass_ms(&LayerTime::chained_us, /*with_routed=*/false), 3.05);
  EXPECT_EQ(advice.ruling, Ruling::passed);
  EXPECT_TRUE(advice.problems.empty());
}

TEST_F(AdviceTimes, GiveNoSumWithAWrongSkippedOrDisturbedLayer) {
  set_status(report_.rows.back(), Status::skip, "no such kernel");
  report_.rows[0].disturbed = true;
  Advice advice = timed();
  EXPECT_EQ(sums_of(advice), "bf16 0 0 10890, row 0 0 7260, block 8712 7260 0");
  EXPECT_EQ(advice.ruling, Ruling::undecided);
  EXPECT_TRUE(has(advice.problems.at(0), kDisturbedRun));
  EXPECT_TRUE(has(advice.problems.at(1), "cublaslt has no time for moe/"));
  report_.rows[2].verdict.status = Status::fail;
  advice = timed();
  EXPECT_TRUE(has(sums_of(advice), "bf16 0 0 0"));
  EXPECT_EQ(advice.ruling, Ruling::failed);
}

TEST_F(AdviceTimes, GiveNoSumWhereTheRunEndedEarly) {
  report_.rows.resize(report_.rows.size() - 2);
  report_.complete = false;
  const Advice advice = timed();
  EXPECT_EQ(sums_of(advice), "bf16 0 0 10890, row 4356 3630 7260, block 0 0 0");
  EXPECT_EQ(advice.ruling, Ruling::undecided);
}

}  // namespace
}  // namespace fp8bench::test
