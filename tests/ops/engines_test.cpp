// What `check` makes of the functions, roundings and tensors that engines' kernels have.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "check/dumps.hpp"
#include "numerics/judge/gemm_judge.hpp"
#include "ops/computed_layer.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace fp8bench::test {
namespace {

constexpr int64_t kRows = 16, kWidth = 512;

float to_bf16(float value) { return round_to(Element::bf16, value); }

OwnedTensor normal_bf16(const std::vector<int64_t>& shape, unsigned seed) {
  OwnedTensor tensor = filled("BF16", shape);
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  for (std::size_t at = 0; at < tensor.bytes.size() / 2; ++at)
    tensor.values<std::uint16_t>()[at] = encode(Element::bf16, normal(random));
  return tensor;
}

struct RowScales {
  float floor = 0;
  float cap = INFINITY;  // on amax
};

// Adds `quantized` and `scale`.
TensorMap with_quantized(TensorMap tensors, const std::function<float(int64_t, int64_t)>& value,
                         const RowScales& rule = {}) {
  const Matrix quantized = view(tensors["quantized"] = filled("F8_E4M3", {kRows, kWidth}));
  const Matrix scales = view(tensors["scale"] = filled("F32", {kRows, 1}));
  for (int64_t row = 0; row < kRows; ++row) {
    std::vector<float> values(kWidth);
    float amax = 0;
    for (int64_t column = 0; column < kWidth; ++column)
      amax = std::max(amax, std::fabs(values[column] = value(row, column)));
    const float scale = std::max(std::min(amax, rule.cap) / 448, rule.floor);
    scales.set(row, 0, scale);
    for (int64_t column = 0; column < kWidth; ++column)
      quantized.set(row, column, std::clamp(values[column] / scale, -448.0F, 448.0F));
  }
  return tensors;
}

// Bits of `rounds` say whether z, z in the mean, z / rms and the result are rounded.
TensorMap normed(unsigned rounds, float shift = 0, float epsilon = 1e-6F) {
  TensorMap tensors{{"input", normal_bf16({kRows, kWidth}, 1)},
                    {"residual", normal_bf16({kRows, kWidth}, 2)},
                    {"weight", normal_bf16({kWidth}, 3)},
                    {"residual_out", filled("BF16", {kRows, kWidth})}};
  const Matrix x = view(tensors["input"]), residual = view(tensors["residual"]);
  const Matrix weight = view(tensors["weight"]), sums = view(tensors["residual_out"]);
  const auto at_place = [&](unsigned place, float value) {
    return (rounds >> place & 1) != 0 ? to_bf16(value) : value;
  };
  std::vector<double> means(kRows);
  for (int64_t at = 0; at < x.size(); ++at) {
    const float z = x.at(0, at) + residual.at(0, at);
    sums.set(0, at, z);
    means[at / kWidth] += std::pow(at_place(1, z), 2) / kWidth;
  }
  return with_quantized(tensors, [&](int64_t row, int64_t column) {
    const float z = at_place(0, x.at(row, column) + residual.at(row, column));
    const auto factor = static_cast<float>(1 / std::sqrt(means[row] + epsilon));
    return at_place(3, at_place(2, z * factor) * (shift + weight.at(0, column)));
  });
}

TEST(Engines, ANormMayRoundAtAnyOfItsPlaces) {
  for (unsigned rounds = 0; rounds < 16; ++rounds) {
    const Verdict verdict = judged(normed(rounds)).verdict;
    EXPECT_EQ(verdict.status, Status::pass) << rounds << ": " << verdict.reason;
  }
}

TEST(Engines, AnotherNormOrEpsilonNeedsItsClaim) {
  EXPECT_TRUE(judged(normed(8, 1)).verdict.reason.ends_with("claim --norm gemma"));
  EXPECT_EQ(judged(normed(8, 1), {{"norm", "gemma"}}).verdict.status, Status::pass);
  EXPECT_EQ(judged(normed(8), {{"norm", "gemma"}}).verdict.accuracy->cause, "other_norm");
  EXPECT_TRUE(judged(normed(0, 0, 1e-3F)).verdict.reason.ends_with("claim --epsilon 0.001"));
  EXPECT_EQ(judged(normed(0, 0, 1e-3F), {{"epsilon", "1e-6"}}).verdict.accuracy->cause, "other_epsilon");
}

TensorMap activated(int64_t inputs, const std::function<double(double gate, double up)>& function) {
  TensorMap tensors{{"input", normal_bf16({kRows, inputs * kWidth}, 4)}};
  const Matrix x = view(tensors["input"]);
  return with_quantized(tensors, [&](int64_t row, int64_t column) {
    return to_bf16(
        static_cast<float>(function(x.at(row, column), x.at(row, (inputs - 1) * kWidth + column))));
  });
}

TEST(Engines, EachActivationPassesOnlyAsItself) {
  const auto gelu = [](double g, double u) { return g * std::erfc(-g / std::numbers::sqrt2) / 2 * u; };
  const auto tanh = [](double g, double u) {
    return g * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (g + 0.044715 * g * g * g))) / 2 * u;
  };
  const auto relu2 = [](double g, double /*u*/) { return g * std::max(g, 0.0); };
  for (const auto& [name, dump] : std::map<std::string, TensorMap>{
           {"gelu", activated(2, gelu)}, {"gelu-tanh", activated(2, tanh)}, {"relu2", activated(1, relu2)}}) {
    EXPECT_EQ(judged(dump, {{"activation", name}}).verdict.status, Status::pass) << name;
    EXPECT_TRUE(judged(dump).verdict.reason.ends_with("claim --activation " + name)) << name;
  }
  EXPECT_EQ(judged(activated(2, gelu), {{"activation", "gelu-tanh"}}).verdict.accuracy->cause,
            "other_activation");
}

TEST(Engines, PaddingOfAMaskedActivationIsNotJudged) {
  TensorMap tensors = activated(2, [](double g, double u) { return g / (1 + std::exp(-g)) * u; });
  for (auto& [name, tensor] : tensors) tensor.shape = {2, kRows / 2, tensor.shape.back()};
  tensors["masked_m"] = filled("I32", {2});
  tensors["masked_m"].values<std::int32_t>()[0] = 3;
  tensors["masked_m"].values<std::int32_t>()[1] = 8;
  const auto spoiled = [&](int64_t at) {
    return edited(tensors, "quantized",
                  [&](int64_t row, int64_t, float value) { return row == at ? 1 : value; });
  };
  EXPECT_EQ(judged(spoiled(3)).verdict.status, Status::pass);
  EXPECT_EQ(judged(spoiled(2)).verdict.status, Status::fail);
}

TensorMap plain(float size, const RowScales& rule, float error = 0) {
  TensorMap tensors =
      edited({{"input", normal_bf16({kRows, kWidth}, 5)}}, "input",
             [&](int64_t row, int64_t, float value) { return row < 4 ? value * size : value; });
  const Matrix x = view(tensors["input"]);
  return with_quantized(
      tensors,
      [&](int64_t row, int64_t column) {
        return x.at(row, column) * (1 + (column % 2 == 0 ? error : -error));
      },
      rule);
}

TEST(Engines, AnyFloorOnScalesUpToTheEnginesHighestIsRight) {
  EXPECT_EQ(judged(plain(1e-9F, {.floor = 1e-8F})).verdict.status, Status::pass);
  EXPECT_EQ(judged(plain(1e-9F, {.floor = 1e-4F})).verdict.status, Status::fail);
}

TEST(Engines, ScaleUbCapsTheMaximum) {
  const auto verdict = [](float cap) {
    return judged(with(plain(1, {.cap = cap}), "scale_ub", floats({1}, {2}))).verdict;
  };
  EXPECT_EQ(verdict(2).status, Status::pass);
  EXPECT_EQ(verdict(INFINITY).accuracy->cause, "scale_ub_ignored");
}

TEST(Engines, AnInputToleranceAllowsThatMuchAndNoMore) {
  EXPECT_EQ(judged(plain(1, {}, 0.003F)).verdict.status, Status::fail);
  EXPECT_EQ(judged(plain(1, {}, 0.003F), {{"input_tolerance", "0.004"}}).verdict.status, Status::pass);
  EXPECT_EQ(judged(plain(1, {}, 0.02F), {{"input_tolerance", "0.004"}}).verdict.status, Status::fail);
}

TEST(Engines, WithMatchNoneTheToleranceAloneDecides) {
  const auto off = [](float factor) {
    return edited(recorded("gemm_row_bf16"), "out",
                  [&](int64_t, int64_t, float value) { return value * factor; });
  };
  const Metadata loose{{"match", "none"}, {"tolerance", "0.05"}};
  EXPECT_EQ(judged(off(1.03F), {{"tolerance", "0.05"}}).verdict.status, Status::fail);
  EXPECT_EQ(judged(off(1.03F), loose).verdict.status, Status::pass);
  EXPECT_EQ(judged(off(1.08F), loose).verdict.status, Status::fail);
  EXPECT_EQ(judged(off(NAN), loose).verdict.status, Status::fail);
  EXPECT_TRUE(refused([&] { judged(off(1), {{"match", "none"}}); }, "add --tolerance"));
}

TEST(Engines, ARescaledAccumulatorIsFast) {
  Draft draft{.spec = {.m = 8, .n = 256, .k = 2048, .dtype = WideType::fp32},
              .granularity = Granularity::block};
  ASSERT_EQ(operation_named("gemm").settle(draft), "");
  const HostCase host(draft.spec);
  TensorMap tensors = saved_tensors(*host.pipeline.final_step(), host.tensors, launch_claim(90));
  const auto operand = [&](const std::string& name, Scaling scaling) {
    return ScaledMatrix{view(tensors[name]), view(tensors[name + "_scale"]), scaling};
  };
  model_gemm(host_backend(), {operand("x", {1, 128}), operand("w", {128, 128})}, Accumulate::fast, 1,
             view(tensors["out"]), tensor_core_of(90));
  EXPECT_EQ(judged(tensors).verdict.accuracy->arithmetic, "sm90-fast");
  EXPECT_EQ(judged(tensors, {{"accumulate", "precise"}}).verdict.accuracy->cause, "fast_accumulation");
  const TensorMap other_scale = edited(tensors, "w_scale", [](int64_t, int64_t block, float scale) {
    return block == 5 ? scale * 1.5F : scale;
  });
  EXPECT_EQ(judged(other_scale).verdict.status, Status::fail);
}

TEST(Engines, IdsMayBeInt64AndGoThroughAnExpertMap) {
  Draft draft{.spec = {.op = "moe", .m = 24, .n = 128, .k = 256, .mixture = {.experts = 4, .top_k = 2}},
              .granularity = Granularity::row};
  ASSERT_EQ(operation_named("moe").settle(draft), "");
  TensorMap tensors = Computed(draft.spec, {}).saved();
  OwnedTensor ids = filled("I64", {24, 2});
  for (int at = 0; at < 48; ++at)
    ids.values<int64_t>()[at] = 3 - tensors["topk_ids"].values<std::int32_t>()[at];
  const OwnedTensor local_ids = std::exchange(tensors["topk_ids"], ids);
  tensors["expert_map"] = filled("I32", {4});
  for (int id = 0; id < 4; ++id) tensors["expert_map"].values<std::int32_t>()[id] = 3 - id;
  EXPECT_EQ(judged(tensors).verdict.status, Status::pass);
  EXPECT_EQ(judged(with(tensors, "topk_ids", local_ids)).verdict.accuracy->cause, "expert_map_ignored");
}

}  // namespace
}  // namespace fp8bench::test
