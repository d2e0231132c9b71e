// The probe, on simulated tensor cores, and what else is known of GPUs that nobody has at hand.
#include "bench/probe/probe.hpp"

#include <gtest/gtest.h>

#include "base/core/errors.hpp"
#include "bench/contenders/cublaslt/rules.hpp"
#include "kernels/device.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench::test {
namespace {

CoreProduct simulated(const TensorCore& core) {
  return [=](const Matrix& x, const Matrix& w) {
    std::vector<float> out(x.rows * w.rows);
    model_gemm(host_backend(), {{x}, {w}}, Accumulate::fast, 1,
               dense_matrix(out.data(), Element::fp32, x.rows, w.rows), core);
    return out;
  };
}

ProbedPath probed(int sm, const CoreProduct& multiply) {
  return probe_paths(sm, {{Instruction::native, multiply}}).front();
}

TEST(Probe, FindsEveryKnownModelAndAStrideOfThePossibleOnes) {
  std::vector<TensorCore> cores{tensor_core_of(89), tensor_core_of(90), tensor_core_of(120),
                                tensor_core_of(90, Instruction::warp_fp8),
                                tensor_core_of(90, Instruction::warp_fp16)};
  for (std::size_t index = 5; index < possible_tensor_cores().size(); index += 131) {
    // A step of eight carries at most five bits, so no input could show that it keeps more.
    const TensorCore& core = possible_tensor_cores()[index];
    if (core.sum_bits <= core.aligned_bits + 5) cores.push_back(core);
  }
  for (const TensorCore& core : cores) {
    const Identification found = identify_tensor_core(simulated(core));
    ASSERT_TRUE(found.core) << core.text();
    EXPECT_EQ(found.core.value().text(), core.text());
    EXPECT_EQ(found.confirmed, 8192);
  }
}

TEST(Probe, AVerifiedModelOutranksIt) {
  const ProbedPath faulty = probed(120, simulated(tensor_core_of(90)));
  EXPECT_EQ(faulty.ruling(), Ruling::failed);
  EXPECT_TRUE(learned_cores({faulty}).empty());
  EXPECT_EQ(tensor_core_of(120, Instruction::native, {{"native", tensor_core_of(90).text()}}),
            tensor_core_of(120));
}

TEST(Probe, GivesAnUnknownGpuAVerifiedModel) {
  EXPECT_TRUE(needs_probing({.sm = 130}));
  EXPECT_FALSE(needs_probing({.sm = 90}));
  const ProbedCores learned = learned_cores({probed(130, simulated(tensor_core_of(120)))});
  const TensorCore core = tensor_core_of(130, Instruction::native, learned);
  EXPECT_EQ(core.text(), "step32-aligned25-kept24");
  EXPECT_TRUE(core.verified());
  EXPECT_FALSE(tensor_core_of(130, Instruction::warp_fp8, learned).verified());
}

TEST(Probe, LeavesBoundsWhereNothingFits) {
  const CoreProduct one_bit_off = [](const Matrix& x, const Matrix& w) {
    std::vector<float> out = simulated(tensor_core_of(120))(x, w);
    out[1] = std::nextafter(out[1], 1.0F);
    return out;
  };
  const CoreProduct absent = [](const Matrix&, const Matrix&) -> std::vector<float> {
    throw CannotRun("none");
  };
  for (const CoreProduct& multiply : {one_bit_off, absent, simulated({.aligned_bits = 11, .sum_bits = 12})}) {
    const ProbedPath path = probed(130, multiply);
    EXPECT_EQ(path.ruling(), Ruling::undecided);
    EXPECT_TRUE(learned_cores({path}).empty());
  }
}

TEST(Gb10, HasHalfItsReportedRateAndMayUseThePageCache) {
  EXPECT_EQ(real_memory_gbps("NVIDIA GB10", 546), 273);
  EXPECT_EQ(real_memory_gbps("NVIDIA H100 80GB HBM3", 3352), 3352);
  EXPECT_EQ(free_shared_bytes(5, "MemFree:   1 kB\nMemAvailable:    4000 kB\n"), 4096000);
  EXPECT_EQ(free_shared_bytes(5, ""), 5);
}

TEST(Gb10, IsWarnedOfACublasLtWithKnownFaults) {
  EXPECT_NE(cublaslt_warning(121, "13.1.0"), "");
  EXPECT_EQ(cublaslt_warning(121, "13.10.0"), "");
  EXPECT_EQ(cublaslt_warning(90, "13.1.0"), "");
}

}  // namespace
}  // namespace fp8bench::test
