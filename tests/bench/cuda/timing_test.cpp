// What makes a time trustworthy: the searched baseline, the alone figure, the power cap and other processes.
#include <csignal>
#include <filesystem>

#include "base/os/files.hpp"
#include "bench/contenders/cublaslt/winners.hpp"
#include "bench/device/nvml.hpp"
#include "gpu_test.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

using GpuTiming = GpuTest;

constexpr TimingMethod kFewSamples{.min_samples = 2, .max_time_s = 0};

std::filesystem::path only_file_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  EXPECT_EQ(files.size(), 1U);
  return files.at(0);
}

TEST_F(GpuTiming, TheWinnerIsKeptAndAWrongOneIsReplaced) {
  if (!on_hopper()) GTEST_SKIP() << "cuBLASLt has block scales on sm_90 only";
  const std::filesystem::path winners = user_cache_folder() / "fp8bench";
  std::filesystem::remove_all(winners);
  const auto runner = runner_with({.timing = kFewSamples});
  Case spec = gemm_case(4, 2112, 7168, Granularity::block);
  spec.kernels = {"cublaslt", "cublaslt-heuristic"};
  const auto baseline = [&] {
    const std::vector<Row> rows = run(*runner, spec);
    for (const Row& row : rows) EXPECT_TRUE(row.time_us && row.verdict.notes.empty()) << row.verdict.reason;
    return rows.at(0).variant;
  };

  const std::string winner = baseline();
  const std::string file = only_file_in(winners);
  EXPECT_EQ(read_file(file, 256), winner + "\n");
  const std::string slow = "algo66_tile50_stages36_cluster2";
  write_file_atomically(file, slow + "\n");
  EXPECT_EQ(baseline(), slow);
  // The library accepts the first and computes it wrongly, and refuses the second.
  for (const std::string unusable : {"algo66_tile21_stages36_cluster2_option4", "algo66_tile9999"}) {
    write_file_atomically(file, unusable + "\n");
    const std::string replacement = baseline();
    EXPECT_NE(replacement, unusable);
    EXPECT_EQ(read_file(file, 256), replacement + "\n");
  }
}

TEST_F(GpuTiming, APinSetsTheAlgorithmAndTheMethod) {
  if (!on_hopper()) GTEST_SKIP() << "the configuration is one of sm_90";
  Case spec = gemm_case(16, 1024, 1024);
  spec.id = "pinned";
  const std::string pinned = "algo66_tile20_stages36_cluster2_option4_split2";
  const RunOptions options{.timing = kFewSamples, .pins = {{spec.id, {{{"cublaslt", pinned}}, true}}}};
  const std::vector<Row> rows = run(*runner_with(options), spec);
  EXPECT_EQ(rows.at(1).variant, pinned + "_reduction2");
  for (const Row& row : rows) EXPECT_TRUE(row.steady && row.time_us && row.time_us->samples.size() == 2);
}

TEST_F(GpuTiming, OnlyOurKernelsAreAlsoTimedAlone) {
  const Case spec = gemm_case(16, 1024, 2048);
  TimingMethod method = kFewSamples;
  method.cublaslt_search = false;
  std::vector<Row> rows = run(*runner_with({.timing = method}), spec);
  ASSERT_TRUE(rows.at(0).time_alone_us && rows[0].speedup_alone) << rows[0].verdict.reason;
  EXPECT_NE(rows[0].time_alone_us->samples, rows[0].time_us->samples);
  EXPECT_FALSE(rows[0].variant_alone.empty() || rows[0].steady || rows[0].energy_uj);
  EXPECT_FALSE(rows.at(1).time_alone_us);

  method.dependent_launch = false;
  const std::string variant_alone = rows[0].variant_alone;
  rows = run(*runner_with({.timing = method}), spec);
  ASSERT_TRUE(rows.at(0).time_alone_us);
  EXPECT_EQ(rows[0].time_alone_us->samples, rows[0].time_us->samples);
  EXPECT_EQ(rows[0].variant, variant_alone);
}

TEST_F(GpuTiming, SustainedModeGivesAnEnergyThatThePowerLimitAllows) {
  const std::optional<double> limit_w = NvmlDevice(gpu_.info.uuid).power_limit_w();
  if (!NvmlDevice(gpu_.info.uuid).energy_j() || !limit_w) GTEST_SKIP() << "NVML has no energy counter here";
  Case spec = gemm_case(2048, 4096, 4096);
  spec.kernels = {"fp8bench"};
  const Row row =
      run(*runner_with({.timing = {.mode = TimingMode::sustained, .dependent_launch = false}}), spec).at(0);
  ASSERT_TRUE(row.energy_uj && row.time_us) << row.verdict.reason;
  EXPECT_GT(*row.energy_uj / row.time_us->median, 0.3 * *limit_w);
  EXPECT_LT(*row.energy_uj / row.time_us->median, 1.1 * *limit_w);
}

TEST_F(GpuTiming, AProcessAtWorkMarksTheRowsAndAnIdleOneDoesNot) {
  const auto runner = runner_with({.timing = {.min_samples = 2, .cublaslt_search = false}});
  const auto marked = [&] {
    const std::vector<Row> rows = run(*runner, gemm_case(16, 1024, 1024));
    EXPECT_EQ(rows.at(0).disturbed, rows.at(1).disturbed);
    return rows[0].disturbed;
  };
  EXPECT_FALSE(marked());
  const RunningProgram other({"run", "--shapes", "2048x2048x2048", "--kernels", "fp8bench", "--mode",
                              "sustained", "--max-time-s", "60", "--device", gpu_.info.uuid});
  ASSERT_TRUE(eventually(marked));
  kill(other.pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return !marked(); }));
  // This process has a context, and does nothing with it.
  const Outcome alone = run_program(
      {"run", "--json", "--shapes", "16x1024x1024", "--kernels", "fp8bench", "--device", gpu_.info.uuid});
  EXPECT_TRUE(contains(alone.out, "time_us") && !contains(alone.out, "disturbed")) << alone.out;
}

}  // namespace
}  // namespace fp8bench::test
