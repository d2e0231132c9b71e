// Plants each known fault at random shapes and scale modes. docs/check.md gives the counts that this prints.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "numerics/backend/jobs.hpp"
#include "numerics/planted_faults.hpp"

namespace fp8bench::test {
namespace {

constexpr int kTrials = 25;

// How often each outcome came.
class Tally : public std::map<std::string, int> {
 public:
  void print(std::string_view of) const {
    for (const auto& [outcome, count] : *this) fmt::print("{}: {} {}\n", of, count, outcome);
  }
};

Case random_gemm(Dice& dice, std::initializer_list<Data> data) {
  using enum Granularity;
  Case spec{.m = dice.among({1, 2, 3, 8, 17, 33}),
            .n = 32 + dice.below(dice.among({40, 260})),
            .k = 16 * (10 + dice.below(dice.among({30, 90}))) - dice.among({0, 0, 3}),
            .dtype = static_cast<WideType>(dice.below(3)),
            .weight_format = dice.among({Fp8Format::e4m3, Fp8Format::e4m3, Fp8Format::e5m2}),
            .granularity = dice.among({tensor, row, block})};
  spec.weight_granularity = spec.granularity == block ? block : dice.among({tensor, row});
  spec.accumulate = spec.granularity == block ? Accumulate::precise : static_cast<Accumulate>(dice.below(2));
  spec.bias = dice.below(2) == 0;
  spec.data = dice.among(data);
  spec.seed = dice.below(1 << 20);
  return spec;
}

Arithmetic random_arithmetic(Dice& dice, const Case& spec) {
  return {.core = dice.among({TensorCore{}, TensorCore{}, kMmaSync}),
          .accumulate = spec.accumulate,
          .k_splits = dice.among({1, 1, 2}),
          .order = {static_cast<ScaleOrder::First>(dice.below(3)), dice.below(2) == 0}};
}

std::string words_for(const Case& spec) {
  return fmt::format("{}x{}x{} {}/{} {} {} {} bias={} seed={}", spec.m, spec.n, spec.k,
                     name_of(spec.granularity), name_of(spec.weight_granularity), name_of(spec.dtype),
                     name_of(spec.accumulate), name_of(spec.data), spec.bias, spec.seed);
}

// The verdict on a fault that changes the result, as a fault need not.
Verdict planted(const PlantedFault& fault, Dice& dice, std::initializer_list<Data> data) {
  while (true) {
    Case spec = random_gemm(dice, data);
    fault.fit(spec);
    const GemmWorkload gemm(host_backend(), spec);
    Imitation kernel(gemm, random_arithmetic(dice, spec));
    kernel.run();
    const std::vector<std::uint32_t> right = codes_of(kernel.out);
    fault.run(kernel, dice);
    if (codes_of(kernel.out) == right) continue;
    Claim claim = kUnclaimed;
    claim.accumulate = spec.accumulate;
    Verdict verdict = gemm.judge(claim);
    verdict.reason += " in " + words_for(spec);
    return verdict;
  }
}

class PlantedGemmFault : public testing::TestWithParam<PlantedFault> {};

TEST_P(PlantedGemmFault, IsNamed) {
  Dice dice(12);
  Tally tally;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Verdict verdict = planted(GetParam(), dice, {Data::normal, Data::outliers});
    ++tally[verdict.status == Status::pass ? "passed" : "named"];
    if (verdict.status == Status::pass) {
      // Only a fault that is as small as a right kernel's error can, and only without the model's bits.
      EXPECT_EQ(verdict.accuracy->match, Match::bounded) << verdict.reason;
      EXPECT_LT(verdict.accuracy->kernel_error, 0x1p-9) << verdict.reason;
    } else {
      EXPECT_EQ(verdict.accuracy->cause, GetParam().cause) << verdict.reason;
    }
  }
  EXPECT_LE(tally["passed"], 2);
  tally.print(GetParam().cause);
}

// Such data hides small faults, and turns others into a mere gain.
TEST_P(PlantedGemmFault, IsNotMisnamedOnUniformData) {
  Dice dice(13);
  Tally tally;
  for (int trial = 0; trial < kTrials / 2; ++trial) {
    const Verdict verdict = planted(GetParam(), dice, {Data::uniform});
    const std::string& cause = verdict.accuracy->cause;
    EXPECT_TRUE(cause == GetParam().cause || cause == "gain" || cause.empty()) << verdict.reason;
    ++tally[cause == GetParam().cause ? "named" : std::string(name_of(verdict.status))];
  }
  EXPECT_GE(tally["named"], kTrials / 4);
  EXPECT_EQ(tally["fail"], 0);  // whatever is caught is also named
  tally.print(GetParam().cause);
}

INSTANTIATE_TEST_SUITE_P(, PlantedGemmFault,
                         testing::ValuesIn(planted_faults().begin(), planted_faults().end()),
                         [](const auto& test) { return test.param.cause; });

std::vector<float> group_maxima(const Matrix& input, const ScaledMatrix& layout) {
  const Scaling scaling = layout.scaling;
  std::vector<float> maxima(layout.scales.size(), -INFINITY);
  for (int64_t row = 0; row < input.rows; ++row) {
    for (int64_t column = 0; column < input.columns; ++column) {
      float& most =
          maxima[(row >> scaling.row_shift()) * layout.scales.columns + (column >> scaling.column_shift())];
      most = std::max(most, input.at(row, column));
    }
  }
  return maxima;
}

// As most engines quantize, with `quotient_type` as the type of x/s.
void encode_values(const QuantizedOperand& x, Element quotient_type) {
  const ScaledMatrix& result = x.quantized;
  for (int64_t row = 0; row < x.wide.rows; ++row) {
    for (int64_t column = 0; column < x.wide.columns; ++column)
      result.values.set(row, column,
                        round_to(quotient_type, x.wide.at(row, column) / result.scale_at(row, column)));
  }
}

Case random_quantization(Dice& dice) {
  Case spec = quantize_case(4 + dice.below(140), 100 + dice.below(300),
                            static_cast<Granularity>(dice.below(5)), Recipe::standard,
                            dice.among({Data::normal, Data::outliers}), static_cast<WideType>(dice.below(3)));
  spec.format = static_cast<Fp8Format>(dice.below(3));
  spec.seed = dice.below(1 << 20);
  return spec;
}

TEST(PlantedQuantizerFault, IsNamed) {
  Dice dice(15);
  for (const std::string cause : {"amax_without_abs", "double_rounding"}) {
    for (int trial = 0; trial < kTrials;) {
      const Case spec = random_quantization(dice);
      const QuantizedOperand x(host_backend(), spec, Input::x);
      encode_values(x, Element::fp32);
      EXPECT_EQ(judge_quantize(host_backend(), x.wide, x.quantized, {}).reason, "") << words_for(spec);
      const auto right = std::pair{codes_of(x.quantized.values), codes_of(x.quantized.scales)};
      if (cause == "amax_without_abs") {
        std::vector<float> scales = group_maxima(x.wide, x.quantized);
        for (float& scale : scales) scale /= max_finite(spec.format);
        const Matrix& grid = x.quantized.scales;
        convert(host_backend(), dense_matrix(scales.data(), Element::fp32, grid.rows, grid.columns), grid);
      }
      encode_values(x,
                    cause == "double_rounding" ? dice.among({Element::bf16, Element::fp16}) : Element::fp32);
      if (right == std::pair{codes_of(x.quantized.values), codes_of(x.quantized.scales)}) continue;
      const Verdict verdict = judge_quantize(host_backend(), x.wide, x.quantized, {});
      EXPECT_EQ(verdict.accuracy->cause, cause) << verdict.reason << " in " << words_for(spec);
      ++trial;
    }
  }
}

// In an order that no search knows.
void reverse_k(GemmInputs& inputs) {
  for (Matrix* values : {&inputs.x.values, &inputs.w.values}) {
    values->data = static_cast<const char*>(values->data) + values->columns - 1;
    values->column_stride = -1;
  }
}

TEST(PlantedNothing, IsNeverRejected) {
  using enum Data;
  Dice dice(14);
  Tally tally;
  for (int trial = 0; trial < 10 * kTrials; ++trial) {
    Case spec = random_gemm(dice, {normal, outliers, uniform, integers, representable, ones, hazards});
    if (spec.m * spec.n < 600 && dice.below(4) == 0) spec.k *= 12;
    const GemmWorkload gemm(host_backend(), spec);
    Imitation kernel(gemm, random_arithmetic(dice, spec));
    kernel.arithmetic.k_splits = 1 + dice.below(static_cast<int>(ceil_div(spec.k, kPromotionLength)));
    kernel.arithmetic.late_bias = spec.bias && dice.below(2) == 0;
    Claim claim = kUnclaimed;
    claim.accumulate = spec.accumulate;
    if (dice.below(4) == 0) kernel.arithmetic.core = claim.core = tensor_core_of(dice.among({89, 100}));
    if (spec.granularity != Granularity::block && dice.below(3) == 0) reverse_k(kernel.inputs);
    kernel.run();
    const Verdict verdict = gemm.judge(claim);
    EXPECT_NE(verdict.status, Status::fail)
        << verdict.reason << " in " << words_for(spec) << " by " << kernel.arithmetic.name();
    ++tally[verdict.status == Status::pass && !is_weak(verdict) ? "passed" : "undecided"];
  }
  EXPECT_LT(tally["undecided"], tally["passed"] / 10);
  tally.print("right results");
}

}  // namespace
}  // namespace fp8bench::test
