// Formats, generated data, the recipes, and the verdicts on quantizers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "numerics/workload.hpp"

namespace fp8bench::test {
namespace {

using Codes = std::vector<std::uint32_t>;
using Values = std::vector<float>;
constexpr auto kGranularities = {Granularity::tensor, Granularity::row, Granularity::column,
                                 Granularity::group, Granularity::block};

QuantizedOperand quantized(const Case& spec, const Values& values = {}) {
  return {host_backend(), spec, Input::x, values};
}

Case with_scale(Case spec, float scale) {
  spec.scale_source = ScaleSource::given;
  spec.scale = scale;
  return spec;
}

Verdict judge(const Case& spec, const QuantizedOperand& x) {
  return judge_quantize(host_backend(), x.wide, x.quantized, x.claim(spec));
}

TEST(Formats, EveryNumberSurvivesAndEveryTieGoesToEven) {
  for (const Element type : {Element::bf16, Element::fp16, Element::e4m3, Element::e5m2, Element::e4m3fnuz}) {
    for (std::uint32_t code = 0; code < encoding_of(type).largest; ++code) {
      const float low = decode(type, code);
      const float tie = low + static_cast<float>(half_ulp(type, low));
      const bool right =
          encode(type, low) == code && encode(type, tie) == code + code % 2 &&
          encode(type, std::nextafter(tie, 0.0F)) == code &&
          encode(type, -std::nextafter(tie, INFINITY)) == ((code + 1) | encoding_of(type).sign);
      ASSERT_TRUE(right) << static_cast<int>(type) << " " << code;
    }
  }
}

TEST(Formats, FnuzHasOneZeroAndOneNan) {
  EXPECT_EQ(decode(Element::e4m3fnuz, 0x7F), 240);
  EXPECT_EQ(decode(Element::e4m3fnuz, 0x40), 1);
  EXPECT_EQ(decode(Element::e4m3fnuz, 0x01), 0x1p-10F);
  EXPECT_TRUE(std::isnan(decode(Element::e4m3fnuz, 0x80)));
  EXPECT_EQ(encode(Element::e4m3fnuz, -1e-9F), 0U);
  EXPECT_EQ(encode(Element::e4m3fnuz, NAN), 0x80U);
  EXPECT_EQ(encode(Element::e4m3fnuz, -INFINITY), 0xFFU);
  EXPECT_EQ(decode(Element::e8m0, 120), 0x1p-7F);
}

TEST(Recipes, GiveTheValuesThatOthersGotWrong) {
  const auto rows = [](int64_t m, int64_t k, Recipe recipe = Recipe::standard) {
    return quantize_case(m, k, Granularity::row, recipe);
  };
  const auto unit = [](int64_t k, Fp8Format format = Fp8Format::e4m3) {
    Case spec = with_scale(quantize_case(1, k, Granularity::tensor), 1);
    spec.format = format;
    return spec;
  };
  const auto codes = [](const Case& spec, const Values& values) {
    return codes_of(quantized(spec, values).quantized.values);
  };
  EXPECT_EQ(codes(rows(2, 4), {0, 0, 0, 0, 1, 2, -4, 0}), (Codes{0, 0, 0, 0, 0x6E, 0x76, 0xFE, 0}));
  EXPECT_EQ(quantized(rows(1, 2), {0, 0}).quantized.scales.at(0, 0), 0x1p-126F);
  EXPECT_EQ(codes(rows(1, 2), {0x1p-120F, 0}), (Codes{0x68, 0}));
  EXPECT_EQ(codes(unit(4), {448, 464, 480, -1000}), (Codes{0x7E, 0x7E, 0x7E, 0xFE}));
  EXPECT_EQ(codes(unit(2, Fp8Format::e5m2), {1024, 1e5}), (Codes{0x64, 0x7B}));
  EXPECT_EQ(codes(rows(2, 2), {1, NAN, 1, 7}), (Codes{0x7E, 0x7F, 0x68, 0x7E}));
  EXPECT_EQ(codes(unit(5), {1.0625F, std::nextafter(1.0625F, 2.0F), 0x1p-10F, 0x3p-10F, -0.0F}),
            (Codes{0x38, 0x39, 0, 0x02, 0x80}));
  EXPECT_EQ(codes(rows(1, 2), {39, 52}), (Codes{0x7B, 0x7E}));
  EXPECT_EQ(codes(rows(1, 2, Recipe::vllm), {39, 52}), (Codes{0x7A, 0x7E}));
  EXPECT_EQ(codes(quantize_case(1, 2, Granularity::tensor, Recipe::sglang), {0, 0}), (Codes{0, 0}));

  Case powers = rows(2, 1);
  powers.scale_format = ScaleFormat::ue8m0;
  EXPECT_EQ(values_of(quantized(powers, {1.75F, std::nextafter(1.75F, 2.0F)}).quantized.scales),
            (Values{0x1p-8F, 0x1p-7F}));
}

TEST(Recipes, EachHasItsOwnLeastScale) {
  const auto least = [](Recipe recipe, Granularity granularity) {
    return quantized(quantize_case(1, 1, granularity, recipe), {0}).quantized.scales.at(0, 0);
  };
  EXPECT_EQ(least(Recipe::sglang, Granularity::tensor), 0);
  EXPECT_EQ(least(Recipe::vllm, Granularity::tensor), 0);
  EXPECT_EQ(least(Recipe::vllm, Granularity::row), 1.0F / 229376);
  EXPECT_EQ(least(Recipe::vllm, Granularity::group), 1e-10F / 448);
  EXPECT_EQ(least(Recipe::tensorrt_llm, Granularity::column), 1.0F / 229376);
  EXPECT_EQ(least(Recipe::lmdeploy, Granularity::group), 1e-6F * (1.0F / 448));
  EXPECT_EQ(least(Recipe::deepgemm, Granularity::block), 1e-4F * (1.0F / 448));
}

TEST(Recipes, FollowTheirEngines) {
  const auto zeros = [](Recipe recipe, ScaleFormat format) {
    Case spec = quantize_case(1, 1, Granularity::group, recipe);
    spec.scale_format = format;
    return quantized(spec, {0}).quantized.scales.at(0, 0);
  };
  EXPECT_EQ(zeros(Recipe::vllm, ScaleFormat::ue8m0), 0x1p-33F);
  EXPECT_EQ(zeros(Recipe::sglang, ScaleFormat::fp32), 1e-10F * (1.0F / 448));
  const auto tiny = quantized(quantize_case(1, 2, Granularity::group, Recipe::sglang), {0x1p-30F, 0x1p-31F});
  EXPECT_EQ(codes_of(tiny.quantized.values), (Codes{0x7E, 0x76}));

  Case fnuz = quantize_case(1, 2, Granularity::tensor, Recipe::vllm);
  fnuz.format = Fp8Format::e4m3fnuz;
  EXPECT_EQ(quantized(fnuz, {7, 1}).quantized.scales.at(0, 0), 0x1p-5F);
  EXPECT_EQ(codes_of(quantized(with_scale(fnuz, 1), {233, -1000}).quantized.values), (Codes{0x7E, 0xFE}));
}

TEST(Recipes, TensorRtLlmMultipliesPerTensorAndOnceDivided) {
  const auto x = quantized(quantize_case(1, 2, Granularity::tensor, Recipe::tensorrt_llm), {39, 52});
  EXPECT_EQ(codes_of(x.quantized.values), (Codes{0x7B, 0x7E}));
  const auto status = [&](bool may_be_older) {
    return judge_quantize(host_backend(), x.wide, x.quantized,
                          {.origin = may_be_older ? Origin::file : Origin::plugin,
                           .recipe = Recipe::tensorrt_llm,
                           .required = Match::exact})
        .status;
  };
  EXPECT_EQ(status(true), Status::pass);
  x.quantized.values.set_code(0, 0, 0x7A);
  EXPECT_EQ(status(true), Status::pass);
  EXPECT_EQ(status(false), Status::fail);
}

TEST(Recipes, TensorRtLlmScalesAreInTheInputsType) {
  for (const WideType type : {WideType::fp32, WideType::fp16, WideType::bf16}) {
    for (auto [granularity, scales] : {std::pair{Granularity::tensor, Values{6}},
                                       {Granularity::row, {3, 6}},
                                       {Granularity::column, {2, 4, 6}}}) {
      const auto x = quantized(quantize_case(2, 3, granularity, Recipe::tensorrt_llm, Data::normal, type),
                               {1, 2, 3, 2, 4, 6});
      for (float& scale : scales) scale = round_to(element_of(type), scale / 448);
      EXPECT_EQ(x.quantized.scales.type, element_of(type));
      EXPECT_EQ(values_of(x.quantized.scales), scales);
    }
  }
}

TEST(Recipes, AnInfinityTurnsItsGroupIntoNan) {
  for (const Recipe recipe : {Recipe::standard, Recipe::vllm, Recipe::lmdeploy, Recipe::deepgemm}) {
    const auto x = quantized(quantize_case(2, 2, Granularity::group, recipe), {1, INFINITY, 1, 7});
    dequantize(host_backend(), x.quantized, x.wide);
    EXPECT_TRUE(std::isnan(x.wide.at(0, 0)) && std::isnan(x.wide.at(0, 1)));
    EXPECT_FLOAT_EQ(x.wide.at(1, 1), 7);
  }
}

TEST(Recipes, ScalesFollowTheInputAndNotItsPaddingOrItsPast) {
  for (const int64_t width : {17, 1076, 1368}) {
    for (const Granularity granularity : kGranularities) {
      Case spec = quantize_case(3, width, granularity);
      const auto dense = quantized(spec);
      spec.row_padding = 3;
      EXPECT_EQ(codes_of(quantized(spec).quantized.scales), codes_of(dense.quantized.scales));
    }
  }
  const auto x = quantized(quantize_case(1, 2, Granularity::tensor), {448, 1});
  x.wide.set(0, 0, 7);
  quantize(host_backend(), x.problem, x.buffers);
  EXPECT_EQ(x.quantized.scales.at(0, 0), 0x1p-6F);
}

TEST(GeneratedData, HasItsDistribution) {
  struct Row {
    Data data;
    double mean, mean_square, least_top, most_top;
  };
  for (const Row& row : {Row{Data::normal, 0, 1, 3.8, 5.4}, Row{Data::uniform, 0.5, 1.0 / 3, 0.99, 0.999},
                         Row{Data::integers, 3.5, 17.5, 7, 7}, Row{Data::ones, 1, 1, 1, 1}}) {
    SCOPED_TRACE(name_of(row.data));
    const Values values = values_of(
        quantized(quantize_case(256, 256, Granularity::row, Recipe::standard, row.data, WideType::bf16))
            .wide);
    double sum = 0;
    double squares = 0;
    for (const float value : values) {
      sum += value;
      squares += value * value;
    }
    EXPECT_NEAR(sum / 65536, row.mean, 0.02 * std::sqrt(row.mean_square));
    EXPECT_NEAR(squares / 65536, row.mean_square, 0.02 * row.mean_square);
    EXPECT_GE(*std::max_element(values.begin(), values.end()), row.least_top);
    EXPECT_LE(*std::max_element(values.begin(), values.end()), row.most_top);
  }
}

TEST(GeneratedData, DependsOnSeedOperandAndPlaceButNotOnShape) {
  const auto corner = [](Case spec, Input input, std::uint64_t seed) {
    spec.seed = seed;
    return QuantizedOperand(host_backend(), spec, input).wide.at(2, 3);
  };
  const Case spec = gemm_case(4, 4, 4);
  EXPECT_EQ(corner(spec, Input::x, 0), corner(gemm_case(9, 1, 40), Input::x, 0));
  EXPECT_NE(corner(spec, Input::x, 0), corner(spec, Input::w, 0));
  EXPECT_NE(corner(spec, Input::x, 1), corner(spec, Input::w, 0));
  EXPECT_NE(corner(spec, Input::x, 0), corner(spec, Input::x, 1));
}

TEST(QuantizeVerdict, RepresentableDataComesBackInEveryMode) {
  for (const auto& [recipe, granularity] : {std::pair{Recipe::standard, Granularity::block},
                                            {Recipe::standard, Granularity::column},
                                            {Recipe::sglang, Granularity::tensor},
                                            {Recipe::tensorrt_llm, Granularity::row},
                                            {Recipe::vllm, Granularity::group},
                                            {Recipe::lmdeploy, Granularity::group},
                                            {Recipe::deepgemm, Granularity::group}}) {
    for (int mode = 0; mode < 18; ++mode) {
      Case spec =
          quantize_case(19, 131, granularity, recipe, Data::representable, static_cast<WideType>(mode % 3));
      spec.format = static_cast<Fp8Format>(mode / 3 % 3);
      spec.scale_format = static_cast<ScaleFormat>(mode / 9);
      const Verdict verdict = judge(spec, quantized(spec));
      EXPECT_EQ(verdict.reason, "") << name_of(recipe) << " " << mode;
      EXPECT_LT(verdict.accuracy->quantization_error, 2e-7) << name_of(recipe) << " " << mode;
    }
  }
  Case spec = quantize_case(4, 256, Granularity::group, Recipe::standard, Data::representable);
  const auto x = quantized(spec);
  spec.seed = 1;
  EXPECT_TRUE(mentions(judge(spec, x), "did not come back"));
}

TEST(QuantizeVerdict, EveryKindOfDamageIsRejected) {
  using Corruption = void (*)(const ScaledMatrix&);
  const std::pair<Corruption, const char*> damages[] = {
      {[](const ScaledMatrix& q) { q.values.set_code(129, 199, q.values.code(129, 199) ^ 1); }, "[129, 199]"},
      {[](const ScaledMatrix& q) { q.values.set_code(0, 0, q.values.code(0, 0) ^ 0x80); },
       "a single element"},
      {[](const ScaledMatrix& q) { q.values.set(5, 5, NAN); }, "NaN"},
      {[](const ScaledMatrix& q) { q.scales.set(0, 0, q.scales.at(0, 0) * 1.00001F); }, "scales wrong"},
      {[](const ScaledMatrix& q) { q.scales.set(0, 0, NAN); }, "scales wrong"},
  };
  for (const Granularity granularity : kGranularities) {
    const Case spec = quantize_case(130, 200, granularity);
    for (const auto& [damage, words] : damages) {
      const auto x = quantized(spec);
      damage(x.quantized);
      for (const Verdict& verdict :
           {judge(spec, x), judge_quantize(host_backend(), x.wide, x.quantized, {})}) {
        EXPECT_EQ(verdict.status, Status::fail);
        EXPECT_EQ(verdict.accuracy->match, Match::none);
        EXPECT_TRUE(mentions(verdict, words)) << verdict.reason;
      }
    }
  }
}

TEST(QuantizeVerdict, NoPoisonedByteIsRightEvenAmongHazards) {
  for (const Fp8Format format : {Fp8Format::e4m3, Fp8Format::e5m2, Fp8Format::e4m3fnuz}) {
    Case spec = quantize_case(28, 8, Granularity::row, Recipe::standard, Data::hazards);
    spec.format = format;
    const auto x = quantized(spec);
    EXPECT_EQ(judge(spec, x).accuracy->match, Match::exact);
    const Values scales = values_of(x.quantized.scales);
    poison_quantized(host_backend(), x.problem, x.buffers);
    EXPECT_TRUE(mentions(judge(spec, x), "28 of 28 scales wrong (everywhere, all never written)"));
    convert(host_backend(), dense_matrix(scales.data(), Element::fp32, 28, 1), x.quantized.scales);
    EXPECT_TRUE(mentions(judge(spec, x), "224 of 224 FP8 values wrong (everywhere, all never written)"));
  }
}

TEST(QuantizeVerdict, AnotherRecipesTieIsOnlyBounded) {
  const auto x = quantized(quantize_case(1, 2, Granularity::row, Recipe::vllm), {39, 52});
  const Verdict strict = judge(quantize_case(1, 2, Granularity::row), x);
  EXPECT_EQ(strict.status, Status::fail);
  EXPECT_EQ(strict.accuracy->match, Match::bounded);
  EXPECT_EQ(judge_quantize(host_backend(), x.wide, x.quantized, {.recipe = Recipe::standard}).status,
            Status::pass);
}

TEST(QuantizeVerdict, ZerosMayHaveAnyScaleUnlessARecipeIsClaimed) {
  for (const Granularity granularity : {Granularity::row, Granularity::group}) {
    const auto x = quantized(quantize_case(2, 2, granularity), {0, 0, 1, 7});
    const auto verdict = [&](float scale, const Claim& claim = {}) {
      x.quantized.scales.set(0, 0, scale);
      return judge_quantize(host_backend(), x.wide, x.quantized, claim);
    };
    for (const float scale : {1.0F, 1e-12F, 3e38F}) {
      EXPECT_EQ(verdict(scale).status, Status::pass) << scale;
      EXPECT_TRUE(mentions(verdict(scale), "where amax is 0"));
    }
    for (const float scale : {-1.0F, INFINITY, NAN}) EXPECT_EQ(verdict(scale).status, Status::fail) << scale;
    EXPECT_EQ(verdict(1, {.recipe = Recipe::vllm}).status, Status::fail);
    EXPECT_EQ(verdict(1, {.required = Match::exact}).status, Status::fail);
    x.quantized.values.set(0, 1, 2);
    EXPECT_EQ(verdict(1).status, Status::fail);
  }
}

TEST(QuantizeVerdict, AGainHoldsForEveryScale) {
  const auto x = quantized(quantize_case(40, 64, Granularity::row));
  const Matrix& scales = x.quantized.scales;
  for (int64_t row = 0; row < 40; ++row) scales.set(row, 0, scales.at(row, 0) * 1.5F);
  const Verdict gained = judge_quantize(host_backend(), x.wide, x.quantized, {});
  EXPECT_EQ(gained.accuracy->cause, "gain");
  EXPECT_TRUE(mentions(gained, "a constant gain of +50%"));
  scales.set(7, 0, scales.at(7, 0) * 1.1F);
  const Verdict uneven = judge_quantize(host_backend(), x.wide, x.quantized, {});
  EXPECT_EQ(uneven.accuracy->cause, "");
  EXPECT_FALSE(mentions(uneven, "gain"));
}

TEST(QuantizeVerdict, SaysWhenTheScalesAreAllEqual) {
  for (const Data data : {Data::ones, Data::normal}) {
    const Case spec = quantize_case(4, 256, Granularity::group, Recipe::standard, data);
    EXPECT_EQ(mentions(judge(spec, quantized(spec)), "cannot show a wrong scale index"), data == Data::ones);
  }
}

TEST(QuantizeVerdict, AStaticScaleMustBeClaimedAndKept) {
  const Case spec = with_scale(quantize_case(1, 4, Granularity::tensor), 1);
  const auto x = quantized(spec, {1e-4F, 0, 460, 470});
  const Verdict verdict = judge(spec, x);
  EXPECT_EQ(verdict.status, Status::pass);
  EXPECT_DOUBLE_EQ(*verdict.accuracy->flushed_share, 1.0 / 3);
  EXPECT_EQ(verdict.accuracy->saturated_share, 0.25);
  EXPECT_TRUE(mentions(judge_quantize(host_backend(), x.wide, x.quantized, {}), "--scale static"));
  quantize(host_backend(), tensor_problem(quantize_case(1, 4, Granularity::tensor)), x.buffers);
  Claim kept = x.claim(spec);
  kept.scale = {ScaleSource::given, spec.scale};
  EXPECT_TRUE(mentions(judge_quantize(host_backend(), x.wide, x.quantized, kept), "overwritten"));
}

TEST(QuantizeVerdict, ToleranceIsOnTheRoundTrip) {
  Case spec = quantize_case(16, 256, Granularity::row, Recipe::tensorrt_llm, Data::normal, WideType::fp16);
  const auto x = quantized(spec);
  const auto status = [&](const Tolerance& tolerance) {
    spec.tolerance = tolerance;
    return judge(spec, x).status;
  };
  EXPECT_EQ(status({.atol = 0.2, .against = Against::input}), Status::pass);
  EXPECT_EQ(status({.atol = 0.02, .against = Against::input}), Status::fail);
  EXPECT_EQ(status({.relative = 0.03, .against = Against::input}), Status::pass);
  EXPECT_EQ(status({.relative = 0.02, .against = Against::input}), Status::fail);
  EXPECT_EQ(status({.relative = 1e-3, .against = Against::dequantized}), Status::pass);
  EXPECT_EQ(status({.relative = 1, .against = Against::cublaslt}), Status::error);
}

TEST(QuantizeVerdict, EmptyTensorsPassWithNoError) {
  for (const Granularity granularity : kGranularities) {
    for (const Case& spec : {quantize_case(0, 8, granularity), quantize_case(8, 0, granularity)}) {
      const Verdict verdict = judge(spec, quantized(spec));
      EXPECT_EQ(verdict.status, Status::pass);
      EXPECT_EQ(verdict.accuracy->quantization_error, 0.0);
    }
  }
}

TEST(DequantizeVerdict, ARightNanIsNotAnUnwrittenOne) {
  const Case spec = quantize_case(14, 4, Granularity::row, Recipe::standard, Data::hazards, WideType::bf16);
  const auto x = quantized(spec);
  dequantize(host_backend(), x.quantized, x.wide);
  const auto verdict = [&] {
    return judge_dequantize(host_backend(), x.quantized, x.wide, std::nullopt, {.poisoned = true});
  };
  EXPECT_EQ(verdict().accuracy->match, Match::exact);
  EXPECT_EQ(verdict().accuracy->non_finite, 6);
  x.wide.set_code(5, 1, 0xFFFF);
  EXPECT_TRUE(mentions(verdict(), "never written"));
  x.wide.set_code(13, 0, 0xFFC0);
  x.wide.set_code(0, 0, x.wide.code(0, 0) + 1);
  EXPECT_EQ(verdict().accuracy->mismatches, 2);
}

}  // namespace
}  // namespace fp8bench::test
