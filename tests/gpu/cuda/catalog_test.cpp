// Every variant in the catalog, and faults that other FP8 kernels have shipped.
#include <map>

#include "config/describe.hpp"
#include "gpu/cuda/entrants.hpp"
#include "device/cuda/probes.hpp"
#include "gpu_test.hpp"

namespace fp8bench::test {
namespace {

// A case's operands, without a runner around them.
struct LaidOut {
  explicit LaidOut(const Case& spec, const Layout& layout)
      : operands(spec, layout, arena.reserve(layout.total_bytes)) {}
  explicit LaidOut(const Case& spec) : LaidOut(spec, plan_layout(spec, 1, false)) {}

  Arena arena;
  DeviceOperands operands;
};

class GpuCatalog : public GpuTest {
 protected:
  void expect_every_variant_right(const std::vector<Case>& cases) {
    const auto runner = make_runner(gpu_, {.depth = RunDepth::checked});
    std::vector<std::string> covered;
    for (const Case& spec : cases) {
      for (const Row& row : run(*runner, spec)) {
        EXPECT_TRUE(row.verdict.status == Status::pass)
            << case_id(spec) << " " << row.kernel << ": " << row.verdict.reason;
        covered.push_back(variant_key(spec.op, row.kernel));
      }
    }
    if (on_hopper()) {
      EXPECT_EQ(variants_missing_from(covered), std::vector<std::string>{});
    }
  }

  // The fp32 output of each of our variants and each cuBLASLt candidate, by "kernel" or "cublaslt variant".
  std::map<std::string, std::vector<float>> outputs(const DeviceOperands& operands) {
    std::map<std::string, std::vector<float>> results;
    const Case& spec = operands.spec();
    for (const Seat& seat : line_up(spec, gpu_.limits, {})) {
      for (const Entrant& entrant : enter(seat, operands, {gpu_.limits}, cublaslt_).candidates) {
        operands.poison(1);
        const Launch launch = entrant.bind(0);
        launch(nullptr);
        results[seat.role == Role::own ? seat.kernel : "cublaslt " + entrant.variant] =
            download(reinterpret_cast<const float*>(operands.at(Part::out)), spec.m * spec.n);
      }
    }
    return results;
  }

  // Multiplies ones under the given block scales, and expects each output row to be `row`.
  void expect_product_of_ones(Case spec, const std::vector<float>& x_scales,
                              const std::vector<float>& w_scales, const std::vector<float>& row) {
    constexpr std::uint8_t kOne = 0x38;
    spec.dtype = WideType::fp32;
    spec.kernels = {"fp8bench:*", "cublaslt"};
    const LaidOut laid(spec);
    upload(laid.operands.at(Part::x_fp8), std::vector<std::uint8_t>(spec.m * spec.k, kOne));
    upload(laid.operands.at(Part::w_fp8), std::vector<std::uint8_t>(spec.n * spec.k, kOne));
    upload(reinterpret_cast<float*>(laid.operands.at(Part::x_scales)), x_scales);
    upload(reinterpret_cast<float*>(laid.operands.at(Part::w_scales)), w_scales);
    std::vector<float> expected;
    for (int64_t index = 0; index < spec.m; ++index) expected.insert(expected.end(), row.begin(), row.end());

    const auto results = outputs(laid.operands);
    for (const auto& [name, out] : results) EXPECT_EQ(out, expected) << name;
    ASSERT_FALSE(results.empty());
    EXPECT_TRUE(!on_hopper() || results.begin()->first.starts_with("cublaslt"));
  }

  CublasLt cublaslt_;
};

TEST_F(GpuCatalog, EveryVariantIsRightOnEdgeShapes) { expect_every_variant_right(edge_cases()); }

TEST_F(GpuCatalog, EveryVariantIsRightOnSmallCases) { expect_every_variant_right(small_cases()); }

TEST_F(GpuCatalog, EveryVariantIsRightOnLargeCases) { expect_every_variant_right(large_cases()); }

TEST_F(GpuCatalog, WeightScalesArePaddedAsCublasLtReadsThem) {
  std::vector<float> row(128, 128);
  row.resize(256, 256);
  expect_product_of_ones(gemm_case(128, 256, 128, Granularity::block), std::vector<float>(128, 1),
                         {1, 0, 0, 0, 2, 0, 0, 0}, row);
}

TEST_F(GpuCatalog, APartialKBlockHasItsOwnScales) {
  std::vector<float> x_scales(16, 1);
  x_scales.resize(32, 2);
  expect_product_of_ones(gemm_case(16, 16, 192, Granularity::block), x_scales, {1, 4},
                         std::vector<float>(16, 640));
}

TEST_F(GpuCatalog, UnderBatchInvariantARowsBitsDoNotChangeWithM) {
  for (const Granularity granularity : {Granularity::row, Granularity::block}) {
    std::map<std::string, std::vector<float>> first_rows;
    for (const int64_t m : {1, 16, 100, 700}) {
      Case spec = gemm_case(m, 128, 4096, granularity);
      spec.dtype = WideType::fp32;
      spec.batch_invariant = true;
      spec.kernels = {"fp8bench", "fp8bench:*"};
      for (auto& [name, out] : outputs(LaidOut(spec).operands)) {
        out.resize(spec.n);
        EXPECT_EQ(out, first_rows.try_emplace(name, out).first->second) << name << " at " << case_id(spec);
      }
    }
    EXPECT_TRUE(first_rows.contains("fp8bench"));
  }
}

// All launches share the quantized x, so one that starts too early or ends too late meets the other input.
void expect_chain_right(Case spec, const DeviceLimits& device) {
  constexpr int kLaunches = 2000;
  spec.op = "linear";
  const LaidOut even(spec);
  spec.seed = 1;
  const LaidOut odd(spec);
  const Seat seat = line_up(spec, device, {}).front();
  const DeviceBuffer workspace(seat.quantizer.workspace_bytes + 1);
  cuda_check(cudaMemset(workspace.data(), 0, workspace.bytes()), "clearing the workspace");
  const int64_t out_bytes = even.operands.layout().region(Part::out).bytes();
  const DeviceBuffer outs((2 + kLaunches) * out_bytes);

  const Stream stream = make_stream();
  const auto link = [&](int index, bool alone) {
    QuantizeBuffers x = even.operands.x_buffers(0);
    x.wide = (index % 2 == 0 ? even : odd).operands.at(Part::x_wide);
    x.workspace = workspace.data();
    GemmBuffers gemm = even.operands.gemm_buffers(0);
    gemm.out = outs.data() + index * out_bytes;
    const LaunchOptions options{device, !alone};
    quantize_launch(seat.quantizer, x_problem(spec), x, options)(stream.get());
    gemm_launch(seat.gemm, gemm_problem(spec), gemm, options)(stream.get());
  };
  link(0, true);
  link(1, true);
  // In a graph the launches follow each other more closely than a host could enqueue them.
  const auto links = [&](cudaStream_t) {
    for (int index = 2; index < 2 + kLaunches; ++index) link(index, false);
  };
  const Graph chain = capture_graph(links, stream.get());
  cuda_check(cudaGraphLaunch(chain.get(), stream.get()), "launching the chain");

  const DeviceBuffer tallies((2 + kLaunches) * sizeof(std::uint64_t));
  upload(tallies.data<std::uint64_t>(), std::vector<std::uint64_t>(2 + kLaunches));
  add_row_digests(outs.data(), {0, 2 + kLaunches, out_bytes, out_bytes}, tallies.data<std::uint64_t>());
  const std::vector<std::uint64_t> digests = download(tallies.data<std::uint64_t>(), 2 + kLaunches);
  ASSERT_NE(digests[0], digests[1]);
  for (std::size_t index = 2; index < digests.size(); ++index) {
    ASSERT_EQ(digests[index], digests[index % 2]) << "launch " << index << " of " << case_id(spec);
  }
}

TEST_F(GpuCatalog, ALargeChainOfQuantizersAndGemmsHasNoRace) {
  for (const Granularity granularity : {Granularity::tensor, Granularity::row, Granularity::block}) {
    expect_chain_right(gemm_case(16, 256, 2048, granularity), gpu_.limits);
    expect_chain_right(gemm_case(512, 256, 512, granularity), gpu_.limits);
  }
}

}  // namespace
}  // namespace fp8bench::test
