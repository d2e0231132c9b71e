#include <cmath>

#include "../random_problems.hpp"
#include "bench/cuda/gpu_test.hpp"
#include "mirror.hpp"
#include "numerics/judge/quantize_judge.hpp"

namespace fp8bench::test {
namespace {

// Whatever the host's copies hold is both the input and what the kernels must give.
struct Tensors {
  explicit Tensors(const QuantizeProblem& wanted)
      : problem(wanted),
        wide(view_of(wanted.wide_operand(), nullptr), wanted.fp8.aligned),
        fp8(scaled_view_of(wanted.fp8, nullptr, nullptr).values, wanted.fp8.aligned),
        scales(scaled_view_of(wanted.fp8, nullptr, nullptr).scales) {}

  QuantizeBuffers on_host() { return {wide.on_host(), fp8.on_host(), scales.on_host()}; }
  [[nodiscard]] QuantizeBuffers on_gpu(void* workspace = nullptr) const {
    return {wide.on_gpu(), fp8.on_gpu(), scales.on_gpu(), workspace};
  }

  QuantizeProblem problem;
  Mirror wide;
  Mirror fp8;
  Mirror scales;
};

class GpuQuantizer : public GpuTest {
 protected:
  // Calls `use(launch, stream)` for each variant that can quantize the tensors.
  template <class Use>
  void for_each_quantizer(const Tensors& tensors, Use use) const {
    const Stream stream = make_stream();
    const auto offers = quantize_offers(tensors.problem, gpu_.limits);
    ASSERT_EQ(offers.front().refusal, "") << describe(tensors.problem);
    for (const auto& [variant, refusal] : offers) {
      if (!refusal.empty()) continue;
      SCOPED_TRACE(variant.name + ": " + describe(tensors.problem));
      const Memory workspace = cuda_backend().allocate(variant.workspace_bytes);
      use(quantize_launch(variant, tensors.problem, tensors.on_gpu(workspace.get()), {gpu_.limits}),
          stream.get());
    }
  }

  template <class Run>
  static void expect_quantized_by(const Tensors& tensors, Run run) {
    tensors.wide.upload();
    tensors.fp8.wipe_gpu();
    tensors.problem.static_scale ? tensors.scales.upload() : tensors.scales.wipe_gpu();
    run();
    EXPECT_TRUE(tensors.scales.gpu_equals_host());
    EXPECT_TRUE(tensors.fp8.gpu_equals_host());
  }

  void expect_quantized(const Tensors& tensors) const {
    for_each_quantizer(tensors, [&](const Launch& launch, cudaStream_t stream) {
      expect_quantized_by(tensors, [&] { launch(stream); });
    });
  }

  void expect_dequantized(const Tensors& tensors) const {
    const Stream stream = make_stream();
    tensors.fp8.upload();
    tensors.scales.upload();
    for (const auto& offer : dequantize_offers(tensors.problem, gpu_.limits)) {
      tensors.wide.wipe_gpu();
      dequantize_launch(offer.variant, tensors.problem, tensors.on_gpu(), {gpu_.limits})(stream.get());
      EXPECT_TRUE(tensors.wide.gpu_equals_host()) << offer.variant.name << ": " << describe(tensors.problem);
    }
  }

  void expect_round_trip_as_the_reference(Tensors& tensors) const {
    quantize(host_backend(), tensors.problem, tensors.on_host());
    expect_quantized(tensors);
    dequantize(host_backend(), {tensors.fp8.view(), tensors.scales.view(), tensors.problem.fp8.scaling},
               tensors.wide.view());
    expect_dequantized(tensors);
  }
};

struct KnownAnswer {
  const char* name;
  std::vector<float> values;  // one row for each scale
  std::vector<int> bytes;
  std::vector<float> scales;
  QuantizeProblem options = {.fp8 = {.scaling = kPerRow}};
};

std::vector<KnownAnswer> known_answers() {
  const QuantizeProblem given = {.static_scale = true};
  const QuantizeProblem ue8m0 = {.fp8 = {.scaling = kPerRow}, .scale_format = ScaleFormat::ue8m0};
  const QuantizeProblem sglang = {.recipe = Recipe::sglang};
  return {
      {"zero amax", {0, 0, 0, 0, 1, 2, -4, 0}, {0, 0, 0, 0, 0x6E, 0x76, 0xFE, 0}, {0x1p-126F, 4.0F / 448}},
      {"zero amax, zero scale", {0, -0.0F, NAN}, {0, 0, 0x7F}, {0}, sglang},
      {"zero static scale", {1, -INFINITY, NAN}, {0, 0, 0x7F}, {0}, given},
      {"tiny amax", {0x1p-120F, 0}, {0x68, 0}, {0x1p-126F}},
      {"saturation", {448, 464, 480, -1000}, {0x7E, 0x7E, 0x7E, 0xFE}, {1}, given},
      {"saturation, e5m2", {1024, 1e5F}, {0x64, 0x7B}, {1}, {.fp8 = {Element::e5m2}, .static_scale = true}},
      {"saturation, e4m3fnuz",
       {232, 233, -1000, -0.0F, NAN},
       {0x7E, 0x7F, 0xFF, 0, 0x80},
       {1},
       {.fp8 = {Element::e4m3fnuz}, .static_scale = true}},
      {"vLLM's limit for e4m3fnuz",
       {233, -1000},
       {0x7E, 0xFE},
       {1},
       {.fp8 = {Element::e4m3fnuz}, .recipe = Recipe::vllm, .static_scale = true}},
      {"vLLM's scale for e4m3fnuz",
       {7, -3.5F},
       {0x7E, 0xF6},
       {0x1p-5F},
       {.fp8 = {.type = Element::e4m3fnuz, .scaling = kPerRow}, .recipe = Recipe::vllm}},
      {"TensorRT-LLM's reciprocal", {39, 52}, {0x7B, 0x7E}, {52.0F / 448}, {.recipe = Recipe::tensorrt_llm}},
      {"NaN", {1, NAN, 1, 7}, {0x7E, 0x7F, 0x68, 0x7E}, {1.0F / 448, 0x1p-6F}},
      {"infinity", {1, INFINITY}, {0, 0x7F}, {INFINITY}},
      {"double rounding",
       {1.0625F, 0x1.100002p0F, 0x1p-10F, 0x3p-10F, -0.0F},
       {0x38, 0x39, 0, 2, 0x80},
       {1},
       given},
      {"reciprocal", {39, 52}, {0x7B, 0x7E}, {52.0F / 448}},
      {"division",
       {39, 52},
       {0x7A, 0x7E},
       {52.0F / 448},
       {.fp8 = {.scaling = kPerRow}, .recipe = Recipe::vllm}},
      {"ue8m0", {1.75F, 0x1.c00002p0F}, {0x7E, 0x76}, {0x1p-8F, 0x1p-7F}, ue8m0},
  };
}

TEST_F(GpuQuantizer, GivesTheKnownAnswers) {
  for (const KnownAnswer& answer : known_answers()) {
    SCOPED_TRACE(answer.name);
    const int64_t rows = std::ssize(answer.scales);
    const int64_t width = std::ssize(answer.values) / rows;
    for (const int repeats : {1, 64}) {  // single elements, and whole vectors
      QuantizeProblem problem = answer.options;
      problem.wide = WideType::fp32;
      problem.fp8.rows = rows;
      problem.fp8.columns = problem.wide_stride = problem.fp8.strides.row = width * repeats;
      problem.fp8.scale_strides = {1, problem.fp8.rows};
      const Tensors tensors(problem);
      fill(tensors.wide.view(), [&](int64_t r, int64_t c) { return answer.values[r * width + c % width]; });
      fill(tensors.fp8.view(), [&](int64_t r, int64_t c) {
        return decode(problem.fp8.type, answer.bytes[r * width + c % width]);
      });
      fill(tensors.scales.view(), [&](int64_t r, int64_t) { return answer.scales[r]; });
      expect_quantized(tensors);
    }
  }
}

TEST_F(GpuQuantizer, GivesTensorRtLlmsScalesInTheInputsType) {
  const std::pair<Scaling, std::vector<float>> amaxes[] = {
      {kPerTensor, {6}}, {kPerRow, {3, 6}}, {kPerColumn, {2, 4, 6}}};
  for (const WideType wide : {WideType::bf16, WideType::fp16, WideType::fp32}) {
    for (const auto& expected : amaxes) {
      QuantizeProblem problem = dense_problem(2, 3, expected.first, wide);
      problem.recipe = Recipe::tensorrt_llm;
      problem.fp8.scale_type = element_of(wide);
      Tensors tensors(problem);
      fill(tensors.wide.view(), [](int64_t r, int64_t c) { return (r + 1) * (c + 1); });
      quantize(host_backend(), problem, tensors.on_host());
      fill(tensors.scales.view(), [&](int64_t r, int64_t c) { return expected.second[r + c] / 448; });
      expect_quantized(tensors);
    }
  }
}

TEST_F(GpuQuantizer, AReplayedGraphForgetsTheLastAmax) {
  for (const QuantizeProblem& problem :
       {dense_problem(1, 2, kPerTensor), dense_problem(20, 2000, kPerTensor),
        dense_problem(2, 40000, kPerRow), dense_problem(70, 2, kPerColumn)}) {
    const Tensors tensors(problem);
    for_each_quantizer(tensors, [&](const Launch& launch, cudaStream_t stream) {
      const Graph graph = capture_graph(launch, stream);
      for (const float scale : {1.0F, 0x1p-6F, 0x1p-7F}) {
        const auto peak = [&](int64_t r, int64_t c) {
          return problem.fp8.scaling == kPerColumn ? r == 0 : c == 0;
        };
        fill(tensors.wide.view(), [&](int64_t r, int64_t c) { return peak(r, c) ? 448 * scale : 1; });
        fill(tensors.fp8.view(), [&](int64_t r, int64_t c) { return peak(r, c) ? 448 : 1 / scale; });
        fill(tensors.scales.view(), [&](int64_t, int64_t) { return scale; });
        expect_quantized_by(tensors, [&] { cuda_check(cudaGraphLaunch(graph.get(), stream), "replaying"); });
      }
    });
  }
}

TEST_F(GpuQuantizer, AgreesWithTheReferenceOnEvery16BitInput) {
  const auto expect_agreement = [&](QuantizeProblem problem, float static_scale) {
    problem.fp8.rows = 512;
    problem.fp8.columns = problem.wide_stride = problem.fp8.strides.row = 128;
    problem.fp8.scale_strides = {1, problem.fp8.rows};
    Tensors tensors(problem);
    // A row takes every fourth code, so that it spans several binades.
    for (unsigned code = 0; code < 65536; ++code)
      tensors.wide.view().set_code(code / 512 * 4 + code % 4, code % 512 / 4, code);
    tensors.scales.view().set(0, 0, static_scale);
    expect_round_trip_as_the_reference(tensors);
  };
  for (const WideType wide : {WideType::bf16, WideType::fp16}) {
    for (const Fp8Format format : {Fp8Format::e4m3, Fp8Format::e5m2, Fp8Format::e4m3fnuz}) {
      for (const float scale : {1.0F, 0.37F})
        expect_agreement({.fp8 = {element_of(format)}, .wide = wide, .static_scale = true}, scale);
    }
    for (int recipe = 0; recipe <= static_cast<int>(Recipe::deepgemm); ++recipe) {
      expect_agreement({.fp8 = {.scaling = kPerGroup}, .wide = wide, .recipe = static_cast<Recipe>(recipe)},
                       0);
    }
  }
}

TEST_F(GpuQuantizer, AgreesWithTheReferenceOnRandomProblems) {
  Dice dice(4);
  for (std::uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    Tensors tensors(random_quantize_problem(dice));
    const Data data = dice.among({Data::normal, Data::outliers, Data::hazards});
    generate(host_backend(), {data, seed, Input::x, tensors.problem}, tensors.wide.view());
    if (tensors.problem.static_scale) tensors.scales.view().set(0, 0, 0.37F);
    expect_round_trip_as_the_reference(tensors);
  }
}

TEST_F(GpuQuantizer, LargeMatricesAreRightToTheirLastRow) {
  Backend& backend = cuda_backend();
  const Stream stream = make_stream();
  for (const QuantizeProblem& problem :
       {dense_problem(524289, 4096, kPerRow), dense_problem(524289, 4096, kPerTensor),
        dense_problem(524289, 4096, kPerColumn), dense_problem(262141, 128, kPerGroup),
        dense_problem(19260817, 1, kPerTensor), dense_problem(19260817, 1, kPerRow)}) {
    SCOPED_TRACE(describe(problem));
    const QuantizeVariant variant = quantize_offers(problem, gpu_.limits).front().variant;
    const DeviceBuffer wide(problem.fp8.rows * problem.fp8.columns * bytes_of(problem.wide));
    const DeviceBuffer fp8(problem.fp8.rows * problem.fp8.columns);
    const DeviceBuffer scales(scaled_view_of(problem.fp8, nullptr, nullptr).scales.size() * sizeof(float));
    const Memory workspace = backend.allocate(variant.workspace_bytes);
    const QuantizeBuffers buffers = {wide.data(), fp8.data(), scales.data(), workspace.get()};
    const Matrix values = view_of(problem.wide_operand(), buffers.wide);
    const ScaledMatrix quantized = scaled_view_of(problem.fp8, buffers.fp8, buffers.scales);
    const Claim claim = {.recipe = problem.recipe,
                         .scale_format = problem.scale_format,
                         .required = Match::exact,
                         .poisoned = true};

    generate(backend, {.problem = problem}, values);
    poison_quantized(backend, problem, buffers);
    quantize_launch(variant, problem, buffers, {gpu_.limits})(stream.get());
    EXPECT_EQ(judge_quantize(backend, values, quantized, claim).reason, "");

    dequantize_launch(dequantize_offers(problem, gpu_.limits).front().variant, problem, buffers,
                      {gpu_.limits})(stream.get());
    EXPECT_EQ(judge_dequantize(backend, quantized, values, std::nullopt, {}).reason, "");
  }
}

}  // namespace
}  // namespace fp8bench::test
