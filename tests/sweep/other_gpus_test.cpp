// An H100 passes for GPUs that nobody has at hand, with a stand-in for their cuBLASLt.
#include <gtest/gtest.h>

#include "sweep/plugins.hpp"

namespace fp8bench::test {
namespace {

class GpuInDisguise : public testing::Test {
 protected:
  void SetUp() override {
    const auto search = search_gpu("auto", false);
    if (!search.found || search.found->device.sm != 90) GTEST_SKIP() << "no Hopper GPU";
  }

  static Report run(Words flags, const Words& environment, int exit_code = 0) {
    flags.insert(flags.begin(), {"run", "--json", "--no-timing", "--n", "200", "--k", "640"});
    const Outcome outcome = run_program(flags, environment);
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    return report_from_json(outcome.out, "output");
  }

  // The variants of cuBLASLt's rows, all of which must have passed.
  static Words library_variants(const Report& report) {
    Words variants;
    for (const Row& row : report.rows) {
      if (row.kernel != "cublaslt") continue;
      EXPECT_EQ(name_of(row.verdict.status), "pass") << row.id << ": " << row.verdict.reason;
      variants.push_back(row.variant);
    }
    return variants;
  }

  const Words kUnknown{"FP8BENCH_TEST_SM=130"};
  const Words kBlackwell{"FP8BENCH_TEST_SM=100",
                         "LD_PRELOAD=" + build_path("tests/libstand_in_cublaslt.so").string()};
  const Words kExperts{"--op", "grouped_gemm", "--group-sizes", "5,0,130,33", "--granularity", "tensor,mx"};
};

TEST_F(GpuInDisguise, TheProbeFindsBothPathsUnaided) {
  const Outcome outcome = run_program({"probe"}, kUnknown);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_PRED2(contains, outcome.out, "native is step32-aligned13-kept14: it now judges");
  EXPECT_PRED2(contains, outcome.out,
               "mma is step16-interleaved-aligned25-kept24-late-subnormals: it now judges");
}

TEST_F(GpuInDisguise, ACardThatContradictsItsModelFailsTheProbeAndIsNotExact) {
  EXPECT_EQ(run_program({"probe"}).exit_code, 0);
  const Words ada{"FP8BENCH_TEST_SM=89"};
  const Outcome outcome = run_program({"probe"}, ada);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_PRED2(contains, outcome.out, "suspect the GPU");
  const Report report = run({"--m", "16", "--kernels", "cublaslt"}, ada);
  EXPECT_FALSE(report.device.tensor_cores.contains("native"));
  EXPECT_EQ(report.rows.at(0).verdict.accuracy.value().match, Match::bounded);
}

TEST_F(GpuInDisguise, ARunProbesAnUnknownGpuAndThenChecksBits) {
  const Report report = run({"--m", "16,200", "--accumulate", "precise,fast"}, kUnknown);
  EXPECT_EQ(report.device.tensor_cores.at("native"), "step32-aligned13-kept14");
  ASSERT_EQ(report.rows.size(), 8);
  for (const Row& row : report.rows) {
    EXPECT_EQ(name_of(row.verdict.accuracy.value().match.value()), "exact") << row.id << " " << row.kernel;
    EXPECT_PRED2(contains, row.verdict.accuracy.value().arithmetic, "(probed)");
  }
}

TEST_F(GpuInDisguise, CublasLtTakesMxAndBlocksOfPowersOfTwo) {
  EXPECT_EQ(library_variants(run({"--m", "1,130", "--granularity", "mx,mx-block"}, kBlackwell)).size(), 4);
  EXPECT_EQ(library_variants(run({"--m", "130", "--granularity", "mx", "--scale-layout", "tiled",
                                  "--accumulate", "fast", "--op", "gemm,linear"},
                                 kBlackwell))
                .size(),
            2);
  EXPECT_EQ(
      library_variants(run({"--m", "1,130", "--granularity", "block", "--scale-format", "ue8m0"}, kBlackwell))
          .size(),
      2);
}

TEST_F(GpuInDisguise, CublasLtsGroupedGemmCountsOnlyIfItIsRight) {
  const Words grouped = library_variants(run(kExperts, kBlackwell));
  ASSERT_EQ(grouped.size(), 2);
  for (const std::string& variant : grouped) EXPECT_TRUE(variant.starts_with("grouped_")) << variant;
  Words faulty = kBlackwell;
  faulty.emplace_back("STAND_IN_FAULT=1");
  EXPECT_EQ(library_variants(run(kExperts, faulty)), Words(2, "per-expert"));
}

}  // namespace
}  // namespace fp8bench::test
