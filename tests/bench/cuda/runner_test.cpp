// The runner on a GPU: its rows, and what it does with contenders that misbehave.
#include <filesystem>

#include "bench/ceilings/ceilings.hpp"
#include "bench/device/cuda/resources.hpp"
#include "config/describe.hpp"
#include "gpu_test.hpp"
#include "ops/gemm/gemm.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

using GpuRunner = GpuTest;
using Mischief = std::function<void(const GemmBuffers&, cudaStream_t)>;

constexpr TimingMethod kBrief{.min_samples = 2, .max_time_s = 0};

std::string about(const Case& spec, const Row& row) {
  return case_id(spec) + " " + row.kernel + ": " + row.verdict.reason;
}

bool has_note(const Row& row, const std::string& part) {
  return std::any_of(row.verdict.notes.begin(), row.verdict.notes.end(),
                     [&](const std::string& note) { return contains(note, part); });
}

// Our own GEMM, then `mischief`.
class Mischievous : public Contender {
 public:
  Mischievous(const std::string& name, Mischief mischief)
      : Contender("plugin:" + name, Row::Role::plugin), mischief_(std::move(mischief)) {}

  [[nodiscard]] bool takes(const Step& /*step*/) const override { return true; }

  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override {
    const auto& gemm = *request.step.product();
    return {.bind = [this, &gemm, own = gemm.own_offers(request.options).front()](const Tensors& tensors,
                                                                                  void*) -> Launch {
      return [this, buffers = gemm.buffers(tensors),
              multiply = own.bind(tensors, nullptr)](cudaStream_t stream) {
        multiply(stream);
        mischief_(buffers, stream);
      };
    }};
  }

 private:
  Mischief mischief_;
};

void overwrite(const void* base, int64_t offset, int value, int64_t bytes, cudaStream_t stream) {
  auto* start = static_cast<std::uint8_t*>(const_cast<void*>(base)) + offset;
  cuda_check(cudaMemsetAsync(start, value, bytes, stream), "overwriting");
}

TEST_F(GpuRunner, EveryBaselinePassesInEveryMode) {
  if (!on_hopper()) GTEST_SKIP() << "cuBLASLt has these modes on sm_90 only";
  const auto runner = runner_with({.depth = RunDepth::checked});
  using enum Granularity;
  for (const std::string op : {"gemm", "linear"}) {
    for (const auto& [x, w] :
         {std::pair{tensor, tensor}, {row, row}, {row, tensor}, {tensor, row}, {block, block}}) {
      Case spec = gemm_case(10, 256, 640, x);
      spec.op = op;
      spec.weight_granularity = w;
      spec.bias = op == "linear" && x != block;
      spec.kernels = {"fp8bench", "cublaslt", "cublaslt-bf16"};
      const std::vector<Row> rows = run(*runner, spec);
      ASSERT_EQ(rows.size(), 3U);
      for (const Row& each : rows)
        EXPECT_TRUE(each.verdict.status == Status::pass && !each.time_us) << about(spec, each);
      EXPECT_TRUE(rows[0].verdict.accuracy.value_or(Accuracy{}).match == Match::exact);
      EXPECT_EQ(has_note(rows[1], "padded to 12"), x == block);
      EXPECT_EQ(has_note(rows[1], "repeated"), x != w);
      EXPECT_EQ(has_note(rows[1], "fp8bench's quantizer"), op == "linear");
    }
  }
}

TEST_F(GpuRunner, ALargeRaceGivesEveryFigure) {
  gpu_.info.ceilings = measure_ceilings(gpu_);
  EXPECT_LT(gpu_.info.ceilings->memory_gbps, gpu_.limits.peak_memory_gbps);
  Case spec = gemm_case(16, 1024, 2048);
  spec.op = "linear";
  spec.kernels = {"cublaslt-control", "fp8bench"};
  const std::vector<Row> rows = run(*runner_with({.timing = kBrief}), spec);
  ASSERT_EQ(rows.size(), 3U);
  for (const Row& row : rows) {
    ASSERT_TRUE(row.time_us && row.tflops && row.gbps && row.roofline_share) << about(spec, row);
    EXPECT_EQ(row.time_us->samples.size(), 2U);
    EXPECT_EQ(row.speedup.has_value(), row.kernel != "cublaslt");
    EXPECT_FALSE(row.cache_resident || row.control);
    EXPECT_GT(row.sm_clock_mhz.value_or(0), 100);
    EXPECT_LT(row.sm_clock_mhz.value_or(0), 1.5 * gpu_.max_sm_clock_mhz);
  }
  EXPECT_EQ(rows[0].variant, rows[2].variant);
}

TEST_F(GpuRunner, ACaseThatDoesNotFitIsSkippedAndAnEmptyOneIsNotTimed) {
  const auto runner = runner_with({.timing = kBrief});
  for (const Row& row : run(*runner, gemm_case(1 << 20, 1 << 20, 128))) {
    EXPECT_TRUE(row.verdict.status == Status::skip);
    EXPECT_TRUE(contains(row.verdict.reason, "needs 2.0 TiB")) << row.verdict.reason;
  }
  const std::vector<Row> rows = run(*runner, gemm_case(0, 64, 64));
  EXPECT_TRUE(rows[0].verdict.status == Status::pass && !rows[0].time_us) << rows[0].verdict.reason;
  EXPECT_TRUE(rows[1].verdict.status == Status::skip);
}

TEST_F(GpuRunner, EachMisdeedCostsOnlyItsOwnRow) {
  Case spec = gemm_case(16, 64, 256);
  spec.row_padding = 16;
  spec.kernels = {"fp8bench"};
  constexpr int kRowBytes = 2 * 64;
  constexpr int kStrideBytes = 2 * (64 + 16);
  struct Misdeed {
    Status status;
    std::string reason;
    Mischief mischief;
  };
  using Buffers = const GemmBuffers&;
  const std::vector<Misdeed> misdeeds = {
      {Status::fail, "", [](Buffers b, cudaStream_t s) { overwrite(b.out, 0, 0, kRowBytes, s); }},
      {Status::fail, "1 byte before the output",
       [](Buffers b, cudaStream_t s) { overwrite(b.out, -1, 0, 1, s); }},
      {Status::fail, "2 bytes between the rows",
       [](Buffers b, cudaStream_t s) { overwrite(b.out, kRowBytes, 0, 2, s); }},
      {Status::fail, "after the output",
       [](Buffers b, cudaStream_t s) { overwrite(b.out, 16 * kStrideBytes, 0, 4, s); }},
      {Status::fail, "into the inputs", [](Buffers b, cudaStream_t s) { overwrite(b.w, 0, 0x7F, 1, s); }},
      {Status::error, "declined", [](Buffers, cudaStream_t) { throw std::runtime_error("declined"); }},
      {Status::error, "in a graph",
       [](Buffers, cudaStream_t s) {
         cudaStreamCaptureStatus status{};
         cudaStreamIsCapturing(s, &status);
         if (status == cudaStreamCaptureStatusActive) throw std::runtime_error("not in a graph");
       }},
      {Status::fail, "not after timing",
       [first_out = std::make_shared<void*>()](Buffers b, cudaStream_t s) {
         if (*first_out == nullptr) *first_out = b.out;
         if (b.out != *first_out) overwrite(b.out, 0, 0, kRowBytes, s);
       }},
      {Status::pass, "", [](Buffers, cudaStream_t) {}},
  };
  const ScratchDirectory dumps;
  Contenders plugins;
  for (const Misdeed& misdeed : misdeeds) {
    plugins.push_back(std::make_shared<Mischievous>(std::to_string(plugins.size()), misdeed.mischief));
  }

  const std::vector<Row> rows =
      run(*runner_with({.timing = kBrief, .dump_directory = dumps.path()}, plugins), spec);
  ASSERT_EQ(rows.size(), 1 + misdeeds.size());
  EXPECT_TRUE(rows[0].verdict.status == Status::pass && rows[0].cache_resident) << about(spec, rows[0]);
  for (std::size_t index = 0; index < misdeeds.size(); ++index) {
    const Row& row = rows[1 + index];
    EXPECT_TRUE(row.verdict.status == misdeeds[index].status) << about(spec, row);
    EXPECT_TRUE(contains(row.verdict.reason, misdeeds[index].reason)) << about(spec, row);
    EXPECT_EQ(row.time_us.has_value(), misdeeds[index].status == Status::pass) << about(spec, row);
  }
  // Only the two with wrong values have something to show.
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dumps.path()), {}), 2);
}

TEST_F(GpuRunner, OnceLaunchesOnceAndNamesWhoRuns) {
  std::string running;
  std::vector<std::string> named_at_launch;
  const auto counted = std::make_shared<Mischievous>(
      "counted", [&](const GemmBuffers&, cudaStream_t) { named_at_launch.push_back(running); });
  const std::vector<Row> rows =
      runner_with({.depth = RunDepth::once}, {counted})
          ->run(gemm_case(8, 64, 128), [&](const std::string& name) { running = name; }, {"cublaslt"});
  EXPECT_EQ(named_at_launch, std::vector<std::string>{"plugin:counted"});
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_TRUE(rows[1].verdict.status == Status::pass) << rows[1].verdict.reason;
}

TEST_F(GpuRunner, AToleranceAgainstCublasLtSeesItsResult) {
  Case spec = gemm_case(10, 128, 128);
  spec.kernels = {"fp8bench"};
  spec.tolerance = Tolerance{.atol = 1e-5, .rtol = 1.6e-2, .against = Against::cublaslt};
  const std::vector<Row> rows = run(*runner_with({.depth = RunDepth::checked}), spec);
  ASSERT_EQ(rows.size(), 2U);
  for (const Row& row : rows) EXPECT_TRUE(row.verdict.status == Status::pass) << about(spec, row);
}

}  // namespace
}  // namespace fp8bench::test
