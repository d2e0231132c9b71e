// Whole layers through the runner, and their chains replayed back to back.
#include <iterator>
#include <sstream>

#include "bench/contenders/ours.hpp"
#include "bench/device/cuda/probes.hpp"
#include "bench/runner/cuda/checker.hpp"
#include "config/plan.hpp"
#include "gpu_test.hpp"
#include "numerics/model/slices.hpp"
#include "ops/operation.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

std::vector<Case> layer_cases(const std::string& sweeps) {
  return parse_plan(R"({"granularity": "block", "sweeps": [)" + sweeps + "]}", {.config = "layers.json"})
      .cases;
}

// Our kernels, with one step left out.
class Forgetful : public Ours {
 public:
  explicit Forgetful(std::string step) : Ours("forgetful"), step_(std::move(step)) {}

  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override {
    return request.step.facts().doing == step_ ? deferred({})
                                               : request.step.own_offers(request.options).front();
  }

 private:
  std::string step_;
};

class GpuLayers : public GpuTest {
 protected:
  // Returns our rows' variants. Only cuBLASLt may skip.
  std::string expect_right(const std::string& sweeps, RunDepth depth = RunDepth::checked) {
    const auto runner = runner_with({.depth = depth});
    std::string variants;
    for (const Case& spec : layer_cases(sweeps)) {
      for (const Row& row : run(*runner, spec)) {
        if (row.is_library() && row.verdict.status == Status::skip) continue;
        EXPECT_EQ(row.verdict.status, Status::pass)
            << row.id << " " << row.kernel << ": " << row.verdict.reason;
        if (row.is_ours()) variants += row.variant + " ";
        if (row.verdict.status != Status::pass || row.role == Row::Role::unquantized) continue;
        const bool is_plain = spec.data == Data::normal && !spec.bias && spec.format == Fp8Format::e4m3 &&
                              spec.m * spec.n * spec.k > 100'000;
        if (is_plain) {
          EXPECT_NEAR(row.verdict.accuracy->quantization_error.value(), 0.066, 0.02)
              << row.id << " " << row.kernel;
        }
      }
    }
    return variants;
  }

  // Two sets of inputs and routings take uneven turns with one set of intermediates, so whatever is read too
  // early, or is left over from two launches before, is the other's.
  void expect_steady_replays(const Case& spec, const DeviceLimits& device, int replays = 100) {
    constexpr int kLaunches = 20;
    Case other = spec;
    ++other.seed;
    const Pipeline pipeline = operation_named(spec.op).pipeline(spec);
    Arena arena;
    CaseMemory memory(plan_layout(pipeline.tensors, 2), arena);
    memory.refill_last(operation_named(spec.op).pipeline(other).tensors);
    const LaunchOptions options{device};
    const auto shortcuts = pipeline.shortcuts(options);
    LaunchSequence chain;
    for (const auto& step : pipeline.steps)
      chain.add(step, shortcuts.contains(step.get()) ? shortcuts.at(step.get())
                                                     : step->own_offers(options).front());

    const Stream stream = make_stream();
    const int64_t bytes = bytes_spanned(memory.tensors()["out"]);
    const DeviceBuffer outs(kLaunches * bytes);
    std::vector<Launch> launches;
    for (int turn = 0; turn < kLaunches; ++turn) {
      Tensors tensors = memory.tensors(turn % 3 % 2);
      for (const TensorSpec& tensor : pipeline.tensors) {
        if (tensor.use == Use::intermediate)
          tensors.bound[tensor.name] = memory.tensors().bound.at(tensor.name);
      }
      tensors.bound["out"].data = outs.data() + turn * bytes;
      for (std::size_t step = 0; step < chain.offers.size(); ++step)
        launches.push_back(chain.offers[step].bind(tensors, chain.workspaces[step]->data()));
    }
    // What is expected comes from one kernel at a time.
    for (const Launch& launch : launches) {
      launch(stream.get());
      cuda_check(cudaDeviceSynchronize(), "running a step");
    }
    const auto digests = [&] {
      std::uint64_t* found = arena.tallies(kLaunches);
      add_row_digests(outs.data(), {0, kLaunches, bytes, bytes}, found);
      return download(found, kLaunches);
    };
    const std::vector<std::uint64_t> expected = digests();
    ASSERT_NE(expected[0], expected[1]);
    ASSERT_EQ(expected[0], expected[2]);
    const Graph graph = capture_graph(
        [&](cudaStream_t into) {
          for (const Launch& launch : launches) launch(into);
        },
        stream.get());
    for (int replay = 0; replay < replays; ++replay) {
      cuda_check(cudaMemset(outs.data(), 0xFF, outs.bytes()), "poisoning the outputs");
      cuda_check(cudaGraphLaunch(graph.get(), stream.get()), "replaying the chain");
      ASSERT_EQ(digests(), expected) << spec.id << ", replay " << replay;
    }
  }
};

// Small enough for the sanitizers, and yet they reach every way in which our kernels join steps.
TEST_F(GpuLayers, AreRightOnSmallCases) {
  const std::string variants = expect_right(R"(
      {"op": "mlp", "m": 9, "n": 256, "k": 384, "granularity": ["tensor", "row", "block"], "residual": true},
      {"op": "moe", "m": [9, 300], "n": 128, "k": 256, "experts": 12, "top_k": 4, "ep": 2, "granularity": ["tensor", "block"]},
      {"op": "moe", "m": 2100, "n": 16, "k": 32, "experts": 5, "top_k": 4, "granularity": ["row", "block"]},
      {"op": "moe", "m": [1, 12], "n": 256, "k": 1024, "experts": 8, "top_k": 3, "granularity": ["row", "block"], "kernels": "fp8bench"},
      {"op": "moe", "m": 800, "n": 128, "k": 256, "experts": 200, "top_k": 4, "granularity": ["row", "block"], "kernels": "fp8bench"},
      {"op": "mlp", "m": 3900, "n": 2944, "k": 128, "kernels": "fp8bench"},
      {"op": "moe", "m": 2400, "n": 1664, "k": 128, "experts": 36, "top_k": 2, "kernels": "fp8bench"})",
                                            RunDepth::once);
  for (const char* variant : {"-swiglu+persistent", "-swiglu+grouped", "one-launch",
                              "quantize-sort+grouped-128x256", "+sort+grouped-128x256"})
    EXPECT_EQ(contains(variants, variant), on_hopper()) << variant << " in " << variants;
}

TEST_F(GpuLayers, AreRightWithEveryKeyAndOnEdgeShapes) {
  expect_right(R"(
      {"op": "mlp", "m": [1, 70], "n": 640, "k": 400, "granularity": ["tensor", "row", "block"], "scale": ["dynamic", "static"],
       "accumulate": ["fast", "precise"], "kernels": ["fp8bench", "cublaslt", "cublaslt-bf16"]},
      {"op": "moe", "m": [1, 70], "n": 192, "k": 400, "experts": 6, "top_k": 3, "granularity": ["tensor", "row", "block"],
       "scale": ["dynamic", "static"], "kernels": ["fp8bench", "cublaslt", "cublaslt-bf16"]},
      {"op": ["mlp", "moe"], "experts": 4, "top_k": 2, "shapes": [[0, 128, 128], [5, 0, 128], [5, 128, 0], [5, 33, 50], [3, 136, 8328]],
       "granularity": ["tensor", "block"], "dtype": ["fp16", "fp32"]},
      {"op": ["mlp", "moe"], "experts": 4, "top_k": 2, "m": 33, "n": 256, "k": 256, "gate_layout": ["up_first", "interleaved"],
       "activation": "gpt-oss", "swiglu_limit": 7, "rounding": "each", "scale_format": ["fp32", "ue8m0"], "row_padding": 16},
      {"op": ["mlp", "moe"], "experts": 4, "top_k": 2, "m": 33, "n": 128, "k": 256, "granularity": ["tensor", "row"],
       "weight_granularity": ["tensor", "row"], "format": "e5m2", "base_offset": [0, 1]},
      {"op": ["mlp", "moe"], "experts": 4, "top_k": 2, "m": 28, "n": 128, "k": 256, "data": ["hazards", "zeros", "outliers", "uniform"],
       "recipe": ["default", "sglang", "deepgemm"], "kernels": "fp8bench"},
      {"op": "moe", "m": [1, 40, 3000], "n": 64, "k": 128, "experts": 2048, "ep": 2, "top_k": [1, 11], "routing": "skewed", "kernels": "fp8bench"},
      {"op": "moe", "m": 1100, "n": 16, "k": [1288, 8328], "experts": 16, "top_k": 8, "ep": 2, "kernels": "fp8bench"},
      {"op": "moe", "m": 12, "n": 128, "k": 128, "experts": 16, "top_k": 2, "ep": [4, 16], "granularity": "tensor"},
      {"op": "moe", "group_sizes": [0, 200, 1, 0], "n": 128, "k": 256, "granularity": ["tensor", "row", "block"]})");
}

TEST_F(GpuLayers, AreRightWithEveryFunction) {
  expect_right(R"(
      {"op": "swiglu_quantize", "shapes": [[3, 1024], [900, 2048], [33, 1371]], "granularity": ["tensor", "row", "group"],
       "activation": ["gelu", "gelu-tanh", "relu2"], "rounding": ["none", "each"], "data": ["normal", "outliers"]},
      {"op": "rmsnorm_quantize", "shapes": [[3, 1024], [900, 2048], [33, 1371]], "granularity": ["tensor", "row", "group"],
       "norm": "gemma", "residual": [false, true], "rounding": ["none", "each"]},
      {"op": ["mlp", "moe"], "experts": 4, "top_k": 2, "m": 33, "n": 256, "k": 256, "granularity": ["tensor", "block"],
       "activation": ["gelu", "gelu-tanh", "relu2"], "norm": "gemma", "router_weight": ["output", "input"]},
      {"op": "mlp", "m": 3900, "n": 2944, "k": 272, "activation": ["gelu", "gelu-tanh", "relu2"], "kernels": "fp8bench"},
      {"op": "moe", "m": 4000, "n": 1536, "k": 256, "experts": 40, "top_k": 1, "router_weight": "input", "kernels": "fp8bench"},
      {"op": ["mlp", "moe"], "experts": 4, "top_k": 2, "m": [3, 33], "n": 256, "k": 256, "granularity": ["row", "block"], "bias": true,
       "dtype": ["bf16", "fp32"]})");
}

TEST_F(GpuLayers, SwigluInTheEpilogueTakesEveryKey) {
  const std::string variants = expect_right(R"(
      {"op": "mlp", "m": 3900, "n": 2944, "k": 272, "granularity": ["tensor", "block"], "scale": "static", "accumulate": ["fast", "precise"]},
      {"op": "mlp", "m": 3900, "n": 2944, "k": 272, "gate_layout": "up_first", "activation": "gpt-oss", "swiglu_limit": 1.5,
       "rounding": "each", "scale_format": "ue8m0", "dtype": "fp16"},
      {"op": "moe", "m": 9000, "n": 1408, "k": 256, "experts": 64, "top_k": 4, "ep": 2, "routing": "skewed", "kernels": "fp8bench"},
      {"op": "moe", "m": 4000, "n": 1536, "k": 256, "experts": 40, "top_k": 1, "granularity": "tensor", "scale": "static", "kernels": "fp8bench"})");
  EXPECT_EQ(contains(variants, "-swiglu"), on_hopper());
}

TEST_F(GpuLayers, OneLaunchTakesEveryKey) {
  const std::string variants = expect_right(R"(
      {"op": "moe", "m": [1, 7], "nk": [[128, 7168], [400, 1040], [48, 4112]], "experts": 16, "top_k": 2, "kernels": "fp8bench",
       "granularity": ["tensor", "row", "block"], "scale": ["dynamic", "static"], "accumulate": ["fast", "precise"]},
      {"op": "moe", "m": 5, "n": [256, 192], "k": 2048, "experts": 8, "top_k": 3, "kernels": "fp8bench", "dtype": "fp16", "bias": true,
       "gate_layout": ["up_first", "interleaved"], "activation": "gpt-oss", "swiglu_limit": 1.5, "rounding": "each",
       "scale_format": "ue8m0", "row_padding": 16},
      {"op": "moe", "m": 3, "n": 256, "k": 512, "experts": 8, "top_k": 2, "kernels": "fp8bench", "granularity": ["row", "block"],
       "activation": ["gelu", "relu2"], "router_weight": ["output", "input"]},
      {"op": "moe", "m": 4, "n": 128, "k": 256, "experts": 8, "top_k": 2, "kernels": "fp8bench",
       "data": ["hazards", "zeros", "outliers"], "recipe": ["default", "sglang", "vllm"]},
      {"op": "moe", "m": [1, 2], "n": [4096, 7168], "k": 512, "experts": 4, "top_k": 2, "kernels": "fp8bench"},
      {"op": "moe", "shapes": [[128, 128, 4224], [128, 4224, 128]], "experts": 200, "top_k": 8, "routing": "skewed", "kernels": "fp8bench"},
      {"op": "moe", "m": 16, "n": 128, "k": 128, "experts": 1024, "top_k": [13, 64], "ep": [1, 64], "kernels": "fp8bench"},
      {"op": "moe", "m": 1024, "n": 128, "k": 128, "experts": 1024, "top_k": 1, "ep": 4, "bias": true, "kernels": "fp8bench"})");
  std::istringstream each(variants);
  const std::vector<std::string> all(std::istream_iterator<std::string>(each), {});
  const auto in_one =
      std::ranges::count_if(all, [](const std::string& variant) { return variant.ends_with("one-launch"); });
  EXPECT_GE(in_one, on_hopper() ? std::ssize(all) * 9 / 10 : 0) << variants;
}

TEST_F(GpuLayers, GatheringTakesEveryKey) {
  const std::string variants = expect_right(R"(
      {"op": "moe", "m": [900, 3000], "n": 256, "k": 1040, "experts": 100, "top_k": 4, "kernels": "fp8bench", "bias": true,
       "granularity": ["tensor", "row", "block"], "accumulate": ["fast", "precise"]},
      {"op": "moe", "m": 2500, "n": [384, 200], "k": 4224, "experts": 200, "ep": 2, "top_k": 8, "routing": "skewed", "kernels": "fp8bench",
       "dtype": "fp16", "row_padding": 16, "gate_layout": ["up_first", "interleaved"]},
      {"op": "moe", "m": 1000, "n": 512, "k": 256, "experts": 100, "top_k": 2, "activation": "relu2", "kernels": "fp8bench"})");
  EXPECT_EQ(!contains(variants, "dispatch"), on_hopper()) << variants;
}

// Its blocks wait for each other. Told of more SMs than there are, it launches blocks that start only once
// others have ended, as they would on a GPU that is shared.
TEST_F(GpuLayers, OneLaunchEndsWithAnyNumberOfBlocksOnTheGpu) {
  for (
      const Case& spec : layer_cases(
          R"({"op": "moe", "m": [1, 24], "n": 512, "k": 2048, "experts": 32, "top_k": 4, "granularity": ["row", "block"]})")) {
    for (const int blocks : {1, 5 * gpu_.limits.sm_count}) {
      DeviceLimits device = gpu_.limits;
      device.sm_count = blocks;
      expect_steady_replays(spec, device, 2);
    }
  }
}

TEST_F(GpuLayers, EveryContenderHasATimeAloneThatItsStepsAddUpTo) {
  const auto runner = runner_with({.timing = {.cublaslt_search = false, .steady = false}});
  const Case spec = layer_cases(R"({"op": "mlp", "m": 4, "n": 1024, "k": 2048})").front();
  for (const Row& row : run(*runner, spec)) {
    if (row.is_library() && !on_hopper()) continue;
    std::vector<std::string> names;
    double sum_us = 0;
    for (const StepTime& step : row.steps) {
      names.push_back(step.name);
      sum_us += step.time_us;
    }
    EXPECT_EQ(names, (std::vector<std::string>{"norm", "gate and up GEMM", "SwiGLU", "down GEMM"}))
        << row.kernel;
    EXPECT_NEAR(sum_us, row.time_alone_us.value().median, 1e-9) << row.kernel;
    EXPECT_NE(row.time_alone_us->samples, row.time_us->samples) << row.kernel;
  }
}

TEST_F(GpuLayers, AFailureNamesItsStep) {
  for (Case spec :
       layer_cases(R"({"op": ["mlp", "moe"], "m": 5, "n": 128, "k": 256, "experts": 4, "top_k": 2})")) {
    spec.kernels.clear();
    for (const auto& step : operation_named(spec.op).pipeline(spec).steps) {
      const std::string doing = step->facts().doing;
      const Row row =
          run(*runner_with({.depth = RunDepth::once}, {std::make_shared<Forgetful>(doing)}), spec).front();
      EXPECT_EQ(row.verdict.status, Status::fail);
      EXPECT_TRUE(row.verdict.reason.starts_with("in " + doing + ": ")) << row.verdict.reason;
    }
  }
}

TEST_F(GpuLayers, TwoThousandReplaysOnChangingInputsGiveTheSameBits) {
  for (const Case& spec : layer_cases(R"(
      {"op": "mlp", "m": [1, 16, 128], "n": 3584, "k": 4096, "granularity": ["tensor", "row", "block"], "residual": true},
      {"op": "mlp", "m": 4000, "n": 2944, "k": 512},
      {"op": "moe", "m": [1, 8, 100, 512, 4096], "n": 768, "k": 1024, "experts": 128, "top_k": 8, "ep": [1, 2], "granularity": ["tensor", "block"]})"))
    expect_steady_replays(spec, gpu_.limits);
}

}  // namespace
}  // namespace fp8bench::test
