// Every variant in the catalog, and faults that other FP8 kernels have shipped.
#include <algorithm>
#include <array>
#include <map>

#include "bench/contenders/cublaslt/library.hpp"
#include "bench/device/cuda/probes.hpp"
#include "bench/runner/cuda/memory.hpp"
#include "config/describe.hpp"
#include "gpu_test.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench::test {
namespace {

// A case's tensors, without a runner around them.
struct LaidOut {
  explicit LaidOut(Case gemm) : spec(std::move(gemm)) {}

  Case spec;
  Pipeline pipeline = operation_named(spec.op).pipeline(spec);
  const GemmStep& step = *pipeline.steps.back()->product();
  Arena arena;
  CaseMemory memory{plan_layout(pipeline.tensors, 1), arena};
  const Tensors& tensors = memory.tensors();
};

DeviceBuffer workspace_of(const StepOffer& offer) {
  DeviceBuffer workspace(offer.workspace_bytes + 1);
  cuda_check(cudaMemset(workspace.data(), 0, workspace.bytes()), "clearing the workspace");
  return workspace;
}

class GpuCatalog : public GpuTest {
 protected:
  void expect_every_variant_right(const std::vector<Case>& cases) {
    const auto runner = runner_with({.depth = RunDepth::checked});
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

  // The fp32 output of our pick, of each of our variants, and optionally of each of cuBLASLt's candidates.
  std::map<std::string, std::vector<float>> outputs(const LaidOut& laid, bool with_cublaslt) {
    std::map<std::string, std::vector<float>> results;
    const auto add = [&](const std::string& name, const Launch& launch) {
      laid.memory.poison(1);
      launch(nullptr);
      results[name] = download(laid.tensors.data<float>("out"), laid.spec.m * laid.spec.n);
    };
    for (const StepOffer& offer : laid.step.own_offers({gpu_.limits})) {
      if (!offer.refusal.empty()) continue;
      const DeviceBuffer workspace = workspace_of(offer);
      if (results.empty()) add("fp8bench", offer.bind(laid.tensors, workspace.data()));
      add("fp8bench:" + offer.variant, offer.bind(laid.tensors, workspace.data()));
    }
    const GemmBuffers buffers = laid.step.buffers(laid.tensors);
    if (const auto gemm = with_cublaslt ? cublaslt_.offer({{laid.step.problem(), buffers}}).gemm : nullptr) {
      for (const CublasLtConfig& config : gemm->suggested())
        add("cublaslt " + config_name(config), gemm->bind(config, {buffers}));
    }
    return results;
  }

  // Multiplies ones under the given block scales, and expects each output row to be `row`.
  void expect_product_of_ones(Case spec, const std::vector<float>& x_scales,
                              const std::vector<float>& w_scales, const std::vector<float>& row) {
    constexpr std::uint8_t kOne = 0x38;
    spec.dtype = WideType::fp32;
    const LaidOut laid(spec);
    upload(laid.tensors.data("x"), std::vector<std::uint8_t>(spec.m * spec.k, kOne));
    upload(laid.tensors.data("w"), std::vector<std::uint8_t>(spec.n * spec.k, kOne));
    upload(laid.tensors.data<float>("x_scale"), x_scales);
    upload(laid.tensors.data<float>("w_scale"), w_scales);
    std::vector<float> expected;
    for (int64_t index = 0; index < spec.m; ++index) expected.insert(expected.end(), row.begin(), row.end());

    const auto results = outputs(laid, true);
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
  for (const Granularity granularity : {Granularity::row, Granularity::block, Granularity::mx}) {
    std::map<std::string, std::vector<float>> first_rows;
    for (const int64_t m : {1, 16, 100, 700}) {
      Case spec = gemm_case(m, 128, 4096, granularity);
      spec.dtype = WideType::fp32;
      spec.batch_invariant = true;
      for (auto& [name, out] : outputs(LaidOut(spec), false)) {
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
  const auto offer_for = [&](std::size_t step, bool alone) {
    const std::string pick = even.pipeline.steps[step]->own_offers({device}).front().variant;
    const std::vector<StepOffer> all = even.pipeline.steps[step]->own_offers({device, !alone});
    return *std::find_if(all.begin(), all.end(),
                         [&](const StepOffer& offer) { return offer.variant == pick; });
  };
  const std::array<std::array<StepOffer, 2>, 2> offers{
      {{offer_for(0, false), offer_for(1, false)}, {offer_for(0, true), offer_for(1, true)}}};
  const std::array workspaces{workspace_of(offers[0][0]), workspace_of(offers[0][1])};
  const int64_t out_bytes = even.memory.layout().regions.at("out").bytes();
  const DeviceBuffer outs((2 + kLaunches) * out_bytes);

  const Stream stream = make_stream();
  const auto link = [&](int index, bool alone) {
    Tensors tensors = even.tensors;
    tensors.bound["x_wide"] = (index % 2 == 0 ? even : odd).tensors.bound.at("x_wide");
    tensors.bound["out"].data = outs.data() + index * out_bytes;
    for (const int step : {0, 1})
      offers[alone ? 1 : 0][step].bind(tensors, workspaces[step].data())(stream.get());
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
  // MXFP8's variants restate x in a workspace, which the next launch overwrites.
  for (const int64_t m : {16, 128, 1024}) {
    for (const Accumulate accumulate : {Accumulate::precise, Accumulate::fast}) {
      Case spec = gemm_case(m, 1024, 2048, Granularity::mx);
      spec.accumulate = accumulate;
      expect_chain_right(spec, gpu_.limits);
    }
  }
}

}  // namespace
}  // namespace fp8bench::test
