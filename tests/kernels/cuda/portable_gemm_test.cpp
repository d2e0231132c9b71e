// Operands are small integers and scales are powers of two, so every order of summation gives the same bits.
#include <algorithm>

#include "../random_problems.hpp"
#include "bench/cuda/gpu_test.hpp"
#include "kernels/gemm/portable/portable.hpp"
#include "mirror.hpp"

namespace fp8bench::test {
namespace {

// All inputs start as ones. The host's copy of `out` is what the kernel must give.
struct Operands {
  explicit Operands(const Product& p)
      : problem(p),
        x(view_of(p.x, nullptr), p.aligned()),
        w(view_of(p.w, nullptr), p.aligned()),
        x_scales(view_of(p.x.scales(), nullptr)),
        w_scales(view_of(p.w.scales(), nullptr)),
        bias(view_of(bias_of(p), nullptr)),
        out(view_of(p.out, nullptr), p.aligned()) {
    for (const Mirror* input : inputs()) fill(input->view(), [](int64_t, int64_t) { return 1; });
  }

  [[nodiscard]] std::vector<const Mirror*> inputs() const { return {&x, &w, &x_scales, &w_scales, &bias}; }

  Product problem;
  Mirror x, w, x_scales, w_scales, bias, out;
};

// An operand's real values, row after row.
std::vector<float> dequantized(const Mirror& values, const Mirror& scales, Scaling scaling) {
  const ScaledMatrix matrix{values.view(), scales.view(), scaling};
  std::vector<float> real(values.view().size());
  fill(dense_matrix(real.data(), Element::fp32, values.view().rows, values.view().columns),
       [&](int64_t r, int64_t c) { return matrix.dequantized(r, c); });
  return real;
}

void multiply_on_host(const Operands& operands) {
  const Product& problem = operands.problem;
  const std::vector<float> x = dequantized(operands.x, operands.x_scales, problem.x.scaling);
  const std::vector<float> w = dequantized(operands.w, operands.w_scales, problem.w.scaling);
  fill(operands.out.view(), [&](int64_t m, int64_t n) {
    const float* x_row = x.data() + m * problem.k();
    const float* w_row = w.data() + n * problem.k();
    float sum = problem.bias ? operands.bias.view().at(0, n) : 0;
    for (int64_t k = 0; k < problem.k(); ++k) sum += x_row[k] * w_row[k];
    return sum;
  });
}

Product random_gemm(Dice& dice) {
  const int m = dice.among({0, 1, 16, 17, 70, 131});
  const int n = dice.among({0, 1, 40, 67, 136});
  const int k = dice.among({0, 1, 16, 100, 257, 384, 656});
  const Scaling of_w = dice.among({kPerTensor, kPerRow, kPerBlock});
  Product problem =
      dense_product(m, n, k, of_w.is_block() ? kPerGroup : dice.among({kPerTensor, kPerRow}), of_w);
  problem.x.type = dice.among({Element::e4m3, Element::e5m2});
  problem.w.type = dice.among({Element::e4m3, Element::e5m2});
  problem.out.type = dice.among({Element::bf16, Element::fp16, Element::fp32});
  problem.bias = dice.below(2) == 0;
  problem.x.strides.row = round_up(problem.k(), dice.among({1, 16}));
  problem.w.strides.row = round_up(problem.k(), dice.among({1, 4, 32}));
  problem.out.strides.row += dice.among({0, 0, 3});
  problem.x.aligned = dice.below(5) != 0;
  return problem;
}

class GpuPortableGemm : public GpuTest {
 protected:
  void launch(const Operands& operands, const GemmProbe& probe = {}, void* out = nullptr,
              const std::string& name = "portable-128x128") const {
    for (const Mirror* input : operands.inputs()) input->upload();
    operands.out.wipe_gpu();
    const GemmBuffers buffers = {operands.x.on_gpu(),
                                 operands.w.on_gpu(),
                                 reinterpret_cast<const float*>(operands.x_scales.on_gpu()),
                                 reinterpret_cast<const float*>(operands.w_scales.on_gpu()),
                                 operands.bias.on_gpu(),
                                 out != nullptr ? out : operands.out.on_gpu(),
                                 probe};
    const std::vector<GemmVariant> variants = portable_variants(operands.problem, gpu_.limits);
    const auto variant = std::ranges::find(variants, name, &GemmVariant::name);
    ASSERT_NE(variant, variants.end());
    const DeviceBuffer workspace(variant->workspace_bytes + 1);
    cuda_check(cudaMemset(workspace.data(), 0, workspace.bytes()), "clearing the workspace");
    portable_gemm_launch(*variant, operands.problem, buffers, {gpu_.limits}, workspace.data())(nullptr);
    cuda_check(cudaDeviceSynchronize(), "multiplying");
  }
};

TEST_F(GpuPortableGemm, IsExactOnRandomProblems) {
  Dice dice(5);
  for (int i = 0; i < 120 && !HasFailure(); ++i) {
    const Operands operands(random_gemm(dice));
    for (const Mirror* values : {&operands.x, &operands.w, &operands.bias}) {
      fill(values->view(), [&](int64_t, int64_t) { return dice.below(7) - 3; });
    }
    for (const Mirror* scales : {&operands.x_scales, &operands.w_scales}) {
      fill(scales->view(), [&](int64_t, int64_t) { return dice.among({0.25F, 0.5F, 1.0F, 2.0F}); });
    }
    multiply_on_host(operands);
    const Product& problem = operands.problem;
    for (const GemmVariant& variant : portable_variants(problem, gpu_.limits)) {
      if (!portable_refusal(variant, problem).empty()) continue;
      launch(operands, {}, nullptr, variant.name);
      EXPECT_TRUE(operands.out.gpu_equals_host()) << variant.name << " on problem " << i << ": "
                                                  << problem.m() << "x" << problem.n() << "x" << problem.k();
    }
  }
}

TEST_F(GpuPortableGemm, APartialKBlockHasItsOwnScales) {
  const Operands operands(dense_product(16, 16, 192, kPerGroup, kPerBlock));
  fill(operands.x_scales.view(), [](int64_t, int64_t k_block) { return k_block == 0 ? 1 : 2; });
  fill(operands.w_scales.view(), [](int64_t, int64_t k_block) { return k_block == 0 ? 1 : 4; });
  fill(operands.out.view(), [](int64_t, int64_t) { return 640; });
  launch(operands);
  EXPECT_TRUE(operands.out.gpu_equals_host());
}

TEST_F(GpuPortableGemm, AProbeNamesEachTilesSmAndChangesOnlyTheFaultySmsTiles) {
  constexpr int kTilesDown = 10;  // a band of tiles, and part of another
  constexpr int kTilesAcross = 2;
  constexpr std::uint16_t kUnwritten = 0xFFFF;
  const Operands operands(dense_product(kTilesDown * kPortableTileM - 5, kPortableTileN + 1, 16));
  const DeviceBuffer tile_sm(kTilesDown * kTilesAcross * sizeof(std::uint16_t));
  int faulty_sm = -1;
  for (const int rotation : {0, 7, -3}) {
    upload(tile_sm.data<std::uint16_t>(), std::vector(kTilesDown * kTilesAcross, kUnwritten));
    launch(operands, {tile_sm.data<std::uint16_t>(), rotation, faulty_sm});
    const std::vector<std::uint16_t> sms = download(tile_sm.data<std::uint16_t>(), kTilesDown * kTilesAcross);
    EXPECT_EQ(std::count(sms.begin(), sms.end(), kUnwritten), 0);
    fill(operands.out.view(), [&](int64_t m, int64_t n) {
      const bool corner = m % kPortableTileM == 0 && n % kPortableTileN == 0;
      return corner && sms[m / kPortableTileM * kTilesAcross + n / kPortableTileN] == faulty_sm ? 16.125 : 16;
    });
    EXPECT_TRUE(operands.out.gpu_equals_host()) << "rotation " << rotation;
    faulty_sm = sms.front();
  }
}

TEST_F(GpuPortableGemm, ALargeOutputIsRightInItsLastRow) {
  constexpr int64_t kM = 32769;
  constexpr int64_t kN = 65536;
  Product problem = dense_product(kM, kN, 16);
  problem.out.strides.row = 0;  // keeps the output off the host
  Operands operands(problem);
  operands.problem.out.strides.row = kN;
  const DeviceBuffer out(kM * kN * sizeof(std::uint16_t));
  std::uint16_t* last_row = out.data<std::uint16_t>() + (kM - 1) * kN;
  upload(last_row, std::vector<std::uint16_t>(kN));
  launch(operands, {}, out.data());
  const std::vector<std::uint16_t> found = download(last_row, kN);
  EXPECT_EQ(std::count(found.begin(), found.end(), encode(Element::bf16, 16)), kN);
}

}  // namespace
}  // namespace fp8bench::test
