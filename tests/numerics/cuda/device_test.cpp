// The reference gives the same bits and verdicts on a GPU as on the host.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include "numerics/judge/expectations.hpp"
#include "numerics/workload.hpp"

namespace fp8bench::test {
namespace {

using enum Granularity;

class GpuReference : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) GTEST_SKIP() << "no GPU";
  }

  static bool agree(const Matrix& on_device, const Matrix& on_host) {
    return codes_of(on_device, cuda_backend()) == codes_of(on_host);
  }

  static bool has_free_gib(std::size_t gib) {
    std::size_t free = 0;
    std::size_t total = 0;
    return cudaMemGetInfo(&free, &total) == cudaSuccess && free >= gib << 30;
  }

  static void damage_last(const Matrix& matrix) {
    const int size = bytes_of(matrix.type);
    const int64_t index = (matrix.rows - 1) * matrix.row_stride + matrix.columns - 1;
    const std::uint32_t wrong = encode(matrix.type, NAN);
    cuda_backend().copy(static_cast<char*>(const_cast<void*>(matrix.data)) + index * size, &wrong, size);
  }
};

TEST_F(GpuReference, GeneratesAndQuantizesAsTheHostDoes) {
  for (int mode = 0; mode < 40; ++mode) {
    SCOPED_TRACE(mode);
    Case spec = quantize_case(131, 197, static_cast<Granularity>(mode % 5), static_cast<Recipe>(mode % 6),
                              static_cast<Data>(mode % 8), static_cast<WideType>(mode / 2 % 3));
    spec.format = static_cast<Fp8Format>(mode / 7 % 3);
    spec.scale_format = mode % 7 == 0 ? ScaleFormat::ue8m0 : ScaleFormat::fp32;
    spec.scale_source = static_cast<ScaleSource>(mode % 3);
    spec.row_padding = mode % 2;
    const QuantizedOperand device(cuda_backend(), spec, Input::x);
    const QuantizedOperand host(host_backend(), spec, Input::x);
    EXPECT_TRUE(agree(device.wide, host.wide));
    EXPECT_TRUE(agree(device.quantized.values, host.quantized.values));
    EXPECT_TRUE(agree(device.quantized.scales, host.quantized.scales));

    const Claim claim = host.claim(spec);
    const Verdict verdict = judge_quantize(cuda_backend(), device.wide, device.quantized, claim);
    EXPECT_EQ(verdict.reason, "");
    // There is no error where an infinity ruins the one scale.
    const Accuracy on_host = *judge_quantize(host_backend(), host.wide, host.quantized, claim).accuracy;
    EXPECT_NEAR(verdict.accuracy->quantization_error.value_or(-1), on_host.quantization_error.value_or(-1),
                1e-9);

    dequantize(cuda_backend(), device.quantized, device.wide);
    dequantize(host_backend(), host.quantized, host.wide);
    EXPECT_TRUE(agree(device.wide, host.wide));
    EXPECT_EQ(judge_dequantize(cuda_backend(), device.quantized, device.wide, std::nullopt, claim).reason,
              "");
    poison_quantized(cuda_backend(), device.problem, device.buffers);
    EXPECT_TRUE(
        mentions(judge_quantize(cuda_backend(), device.wide, device.quantized, claim), "never written"));
  }
}

TEST_F(GpuReference, MultipliesAndJudgesAsTheHostDoes) {
  // The last two have enough outputs for the large tiles.
  for (Case spec :
       {gemm_case(0, 8, 16), gemm_case(3, 5, 0, block), gemm_case(1, 300, 1000, row, Accumulate::fast),
        gemm_case(33, 17, 300, block, Accumulate::precise, Data::hazards), gemm_case(65, 6401, 161, block),
        gemm_case(771, 1027, 130, row, Accumulate::fast, Data::outliers, WideType::fp32)}) {
    SCOPED_TRACE(spec.m);
    spec.bias = true;
    spec.format = spec.m % 3 == 0 ? Fp8Format::e5m2 : Fp8Format::e4m3;
    const GemmWorkload device(cuda_backend(), spec);
    const GemmWorkload host(host_backend(), spec);
    EXPECT_TRUE(agree(device.out.view, host.out.view));
    const Verdict verdict = device.judge(device.theirs());
    const Accuracy expected = *host.judge(host.theirs()).accuracy;
    EXPECT_EQ(verdict.reason, "");
    EXPECT_EQ(verdict.accuracy->match, Match::exact);
    EXPECT_NEAR(*verdict.accuracy->kernel_error, *expected.kernel_error, 1e-9);
    EXPECT_NEAR(*verdict.accuracy->quantization_error, *expected.quantization_error, 1e-9);

    for (const GemmWorkload* gemm : {&device, &host}) {
      Expectations(gemm->backend, gemm->inputs)
          .write_model({tensor_core_of(100), spec.accumulate, 2}, gemm->out.view);
    }
    EXPECT_TRUE(agree(device.out.view, host.out.view));
    if (spec.m == 0) continue;
    damage_last(device.out.view);
    host.out.view.set(spec.m - 1, spec.n - 1, NAN);
    EXPECT_EQ(device.judge(device.theirs()).reason, host.judge(host.theirs()).reason);
    EXPECT_EQ(device.judge(device.theirs()).accuracy->mismatches, 1);
  }
}

TEST_F(GpuReference, LargeQuantizationIsJudgedToItsLastElement) {
  if (!has_free_gib(8)) GTEST_SKIP() << "needs 8 GiB";
  const Case spec = quantize_case(524289, 4096, row, Recipe::standard, Data::normal, WideType::bf16);
  const QuantizedOperand x(cuda_backend(), spec, Input::x);
  const auto judge = [&] { return judge_quantize(cuda_backend(), x.wide, x.quantized, x.claim(spec)); };
  EXPECT_EQ(judge().reason, "");
  damage_last(x.quantized.values);
  EXPECT_TRUE(mentions(
      judge(),
      "1 of 2147487744 FP8 values wrong (a single element, NaN or infinite); first at [524288, 4095]"));
}

TEST_F(GpuReference, LargeGemmIsJudgedToItsLastElement) {
  if (!has_free_gib(8)) GTEST_SKIP() << "needs 8 GiB";
  const GemmWorkload gemm(cuda_backend(), gemm_case(32769, 65536, 16));
  GemmJudge judge(cuda_backend(), gemm.inputs);
  EXPECT_EQ(judge.judge(gemm.out.view, gemm.ours()).reason, "");
  damage_last(gemm.out.view);
  EXPECT_TRUE(mentions(judge.judge(gemm.out.view, gemm.ours()), "first at [32768, 65535]"));
}

TEST_F(GpuReference, LargePrefillCaseHasTheKnownErrors) {
  const GemmWorkload gemm(cuda_backend(), gemm_case(4096, 7168, 16384, block));
  const Verdict verdict = gemm.judge(gemm.ours());
  EXPECT_EQ(verdict.reason, "");
  EXPECT_NEAR(*verdict.accuracy->kernel_error, 0.0017, 0.0001);
  EXPECT_NEAR(*verdict.accuracy->quantization_error, 0.037, 0.001);
}

}  // namespace
}  // namespace fp8bench::test
