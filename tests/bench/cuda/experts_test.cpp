// Grouped and batched GEMMs through the runner: every variant and cuBLASLt, on edge shapes in every layout
// and mode.
#include "config/plan.hpp"
#include "gpu_test.hpp"

namespace fp8bench::test {
namespace {

class GpuExperts : public GpuTest {
 protected:
  // Returns how many rows passed. Only cuBLASLt may skip.
  int expect_right(const std::string& sweeps, RunDepth depth = RunDepth::checked) {
    const auto runner = runner_with({.depth = depth});
    const std::string config = R"({"op": "grouped_gemm", "layout": ["packed", "aligned", "masked"],
        "kernels": ["fp8bench:*", "cublaslt"], "sweeps": [)" +
                               sweeps + "]}";
    int passed = 0;
    for (const Case& spec : parse_plan(config, {.config = "experts.json"}).cases) {
      for (const Row& row : run(*runner, spec)) {
        if (row.is_library() && row.verdict.status == Status::skip) continue;
        EXPECT_EQ(row.verdict.status, Status::pass)
            << row.id << " " << row.kernel << ": " << row.verdict.reason;
        if (row.verdict.status != Status::pass) continue;
        ++passed;
        EXPECT_TRUE(row.variant == "portable" || row.is_library() ||
                    row.verdict.accuracy->match == Match::exact)
            << row.id;
      }
    }
    return passed;
  }
};

TEST_F(GpuExperts, EveryVariantIsRightOnSmallCases) {
  const int passed = expect_right(R"({"group_sizes": [1, 0, 17, 33, 200, 0], "nk": [[136, 400]],
      "granularity": ["tensor", "row", "block"], "accumulate": ["precise", "fast"], "bias": [false, true]})");
  EXPECT_GE(passed, on_hopper() ? 3 * 5 * 2 * 7 : 3 * 5 * 2);
}

TEST_F(GpuExperts, EveryVariantIsRightOnEdgeShapes) {
  expect_right(R"(
      {"group_sizes": [[0, 0], [0, 0, 1], [192, 193, 64, 65, 16, 32]], "nk": [[2880, 192], [192, 2880], [33, 50]],
       "granularity": "block"},
      {"group_sizes": [5, 70, 0], "n": 264, "k": 144, "granularity": ["tensor", "row"],
       "weight_granularity": ["tensor", "row"], "dtype": "fp16", "row_padding": 16},
      {"group_sizes": [5, 70, 0], "n": 64, "k": 256, "granularity": "block", "dtype": "fp32", "format": "e5m2",
       "base_offset": [0, 1]},
      {"m": 40, "experts": 1024, "top_k": 2, "n": 128, "k": 128, "granularity": "block", "routing": "skewed"},
      {"m": 4000, "experts": 8, "ep": 2, "top_k": 2, "n": 1152, "k": 640, "granularity": "block"})");
}

TEST_F(GpuExperts, EveryVariantIsRightOnBatches) {
  const int passed = expect_right(R"(
      {"op": "batched_gemm", "batch": 3, "m": [1, 17, 70], "nk": [[136, 400]],
       "granularity": ["tensor", "row", "block"], "accumulate": ["precise", "fast"]},
      {"op": "batched_gemm", "batch": [1, 5], "shapes": [[4, 64, 128], [260, 264, 144], [5, 33, 50]],
       "granularity": ["tensor", "row"], "weight_granularity": ["tensor", "row"], "dtype": "fp16", "row_padding": 16},
      {"op": "batched_gemm", "batch": 2, "m": 8, "n": 64, "k": 256, "granularity": "block", "dtype": "fp32",
       "format": ["e4m3", "e5m2"], "base_offset": [0, 1]},
      {"op": "batched_gemm", "batch": 1024, "m": 2, "n": 64, "k": 128, "granularity": "row"})");
  EXPECT_GE(passed, on_hopper() ? 400 : 40);
}

}  // namespace
}  // namespace fp8bench::test
