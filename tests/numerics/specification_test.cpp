// The plain model against an H100's results, and the quick model against the plain one.
#include "numerics/model/specification.hpp"

#include <gtest/gtest.h>

#include <random>

#include "numerics/workload.hpp"

namespace fp8bench::test {
namespace {

specification::Factors row_of(const ScaledMatrix& operand, int64_t row, bool is_scaled = true) {
  const Scaling scaling = operand.scaling;
  specification::Factors factors{.least_exponent = operand.values.type == Element::e4m3 ? -6 : -14};
  for (int64_t k = 0; k < operand.values.columns; ++k) {
    factors.values.push_back(operand.values.at(row, k));
    if (k % (scaling.is_mx() ? 32 : 128) == 0)
      factors.scales.push_back(
          is_scaled ? operand.scales.at(row >> scaling.row_shift(), k >> scaling.column_shift()) : 1);
  }
  return factors;
}

TEST(Specification, GivesEveryBitThatAnH100Gave) {
  int64_t compared = 0;
  for (const auto& [name, accumulate, inputs, out] : recorded_products()) {
    for (int64_t at = 0; at < out.size(); ++at, ++compared) {
      const int64_t m = at / out.columns, n = at % out.columns;
      ASSERT_EQ(specification::output({}, accumulate, 1, false, row_of(inputs.x, m, false),
                                      row_of(inputs.w, n, false), 0),
                out.at(m, n))
          << name << " at " << m << ", " << n;
    }
  }
  EXPECT_EQ(compared, 5824);
}

TEST(Specification, IsWhatTheQuickModelComputes) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  const auto one_of = [&]<class T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int trial = 0; trial < 150; ++trial) {
    const Granularity granularity =
        one_of({Granularity::tensor, Granularity::row, Granularity::block, Granularity::mx});
    const int scale_run = granularity == Granularity::block ? 128 : granularity == Granularity::mx ? 32 : 0;
    Case spec =
        gemm_case(3, one_of({5, 130}), static_cast<int64_t>(1 + random() % 700), granularity,
                  one_of({Accumulate::precise, Accumulate::fast}),
                  one_of({Data::normal, Data::uniform, Data::outliers, Data::integers}), WideType::fp32);
    spec.format = one_of({Fp8Format::e4m3, Fp8Format::e5m2});
    spec.weight_format = one_of({Fp8Format::e4m3, Fp8Format::e5m2});
    spec.bias = one_of({false, true});
    spec.seed = trial;
    const TensorCore core =
        one_of({tensor_core_of(89), tensor_core_of(90), tensor_core_of(90, Instruction::warp_fp8),
                tensor_core_of(90, Instruction::warp_fp16), tensor_core_of(120, Instruction::warp_fp8)});
    if (granularity == Granularity::mx) spec.accumulate = Accumulate::precise;  // `fast` folds first
    const int k_splits = 1 + static_cast<int>(random() % ceil_div(spec.k, 128));
    const GemmWorkload gemm(host_backend(), spec);
    model_gemm(host_backend(), gemm.inputs, spec.accumulate, k_splits, gemm.out.view, core);
    for (int64_t m = 0; m < spec.m; ++m) {
      for (const int64_t n : {int64_t{0}, spec.n / 2, spec.n - 1}) {
        ASSERT_EQ(
            gemm.out.view.at(m, n),
            specification::output(core, spec.accumulate, k_splits, scale_run, row_of(gemm.x.quantized, m),
                                  row_of(gemm.w.quantized, n), spec.bias ? gemm.bias.view.at(0, n) : 0))
            << "trial " << trial << " at " << m << ", " << n;
      }
    }
  }
}

}  // namespace
}  // namespace fp8bench::test
