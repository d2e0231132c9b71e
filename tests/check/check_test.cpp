#include "commands/check/check.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "check/dumps.hpp"
#include "numerics/backend/jobs.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"
#include "support/refusal.hpp"

namespace fp8bench::test {
namespace {

std::vector<std::string> recordings() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/data/dumps"))) {
    names.push_back(entry.path().stem());
  }
  return names;
}

float gain(int64_t /*row*/, int64_t /*column*/, float value) { return value * 1.02F; }
float zero_tile(int64_t row, int64_t column, float value) { return row < 8 && column < 8 ? 0 : value; }
float one_nan(int64_t row, int64_t column, float value) { return row == 1 && column == 2 ? NAN : value; }

std::map<std::string, TensorMap> damaged_copies(TensorMap right) {
  const bool gemm = right.contains("out");
  const std::string result = gemm ? "out" : "quantized";
  const std::string scales = gemm ? "w_scale" : "scale";
  const int64_t last = view(right.at(result)).size() - 1;
  const int64_t width = right.at(result).shape.back();
  std::map<std::string, TensorMap> copies{
      {"a zeroed tile", edited(right, result, zero_tile)},
      {"one NaN", edited(right, result, one_nan)},
      {"a 2% gain", edited(right, gemm ? result : scales, gain)},
      {"nothing written", edited(right, result, [](auto...) { return 0.0F; })},
      {"a wrong last element", edited(right, result, [&](int64_t row, int64_t column, float value) {
         return row * width + column == last ? -value - 1 : value;
       })}};
  if (gemm) {
    copies["an extra K block"] = edited(
        right, "x", [](int64_t, int64_t column, float value) { return column < kScaleBlock ? 0 : value; });
  }
  if (const Matrix old = view(right.at(scales)); old.size() > 1) {
    const TensorMap shifted = edited(right, scales, [&](int64_t row, int64_t column, float) {
      return old.at((row + 1) % old.rows, (column + 1) % old.columns);
    });
    if (shifted.at(scales).bytes != right.at(scales).bytes) copies["shifted scales"] = shifted;
  }
  return copies;
}

class Recording : public testing::TestWithParam<std::string> {};

TEST_P(Recording, Passes) {
  const Metadata claims =
      GetParam().ends_with("fast_uniform") ? Metadata{{"accumulate", "fast"}} : Metadata{};
  const Verdict verdict = judged(recorded(GetParam()), claims).verdict;
  EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
  EXPECT_NE(verdict.accuracy.value().arithmetic, "");
}

TEST_P(Recording, FailsWhenDamaged) {
  for (const auto& [damage, tensors] : damaged_copies(recorded(GetParam()))) {
    Verdict verdict = judged(tensors).verdict;
    // The hardware itself is 7% off on this one, so it takes a claim to tell a small fault from that.
    if (GetParam() == "gemm_tensor_fp32_fast_uniform" && verdict.status == Status::error) {
      verdict = judged(tensors, {{"match", "rounding"}}).verdict;
    }
    EXPECT_EQ(verdict.status, Status::fail) << damage << ": " << verdict.reason;
  }
}

INSTANTIATE_TEST_SUITE_P(Check, Recording, testing::ValuesIn(recordings()),
                         [](const auto& test) { return test.param; });

TEST(Check, NamesTheCaseAndWhatMatched) {
  const Row fast = judged(recorded("gemm_row_bf16_fast"));
  EXPECT_EQ(fast.id, "gemm/16x64x640/row/bf16");
  EXPECT_EQ(fast.verdict.accuracy.value().arithmetic, "sm90-fast");
  EXPECT_EQ(field_or<std::string>(fast.fields, "accumulate", "unknown"), "unknown");
  EXPECT_EQ(judged(recorded("gemm_block_deepgemm")).id, "gemm/17x192x640/block/bf16");
  EXPECT_EQ(judged(recorded("quantize_column_fp32_e5m2")).id, "quantize/96x40/column/fp32/format=e5m2");
}

TEST(Check, NamesThePatternOfAWrongResult) {
  const std::vector<std::pair<Edit, std::string>> patterns{
      {gain, "gain"},
      {one_nan, "NaN"},
      {zero_tile, "tile"},
      {[](int64_t row, int64_t, float value) { return row >= 8 ? -value : value; },
       "a band of rows, 8 to 15"}};
  for (const auto& [edit, pattern] : patterns) {
    const std::string reason = judged(edited(recorded("gemm_row_bf16"), "out", edit)).verdict.reason;
    EXPECT_TRUE(contains(reason, pattern)) << reason;
  }
}

TEST(Check, HoldsAResultToItsClaims) {
  const TensorMap fast = recorded("gemm_tensor_fp32_fast_uniform");
  EXPECT_EQ(judged(fast, {{"accumulate", "fast"}}).verdict.status, Status::pass);
  EXPECT_EQ(judged(fast, {{"accumulate", "precise"}}).verdict.status, Status::fail);
  EXPECT_EQ(judged(fast, {}, {{"accumulate", "precise"}}).verdict.status, Status::fail);
  EXPECT_EQ(judged(fast, {{"accumulate", "fast"}}, {{"accumulate", "precise"}}).verdict.status, Status::pass);
  EXPECT_EQ(judged(recorded("gemm_row_bf16_fast"), {{"accumulate", "precise"}}).verdict.status, Status::fail);
  EXPECT_EQ(judged(recorded("gemm_block_lmdeploy"), {{"accumulate", "precise"}}).verdict.status,
            Status::pass);
  EXPECT_EQ(judged(recorded("gemm_block_lmdeploy"), {{"match", "exact"}}).verdict.status, Status::fail);
  EXPECT_EQ(judged(recorded("quantize_row_bf16"), {{"scale_format", "ue8m0"}}).verdict.status, Status::fail);
}

TEST(Check, IsUndecidedWhereOnlyAWideBoundHolds) {
  // No pattern gives this away, and `fast` sums of such data may be off by far more.
  const Verdict verdict =
      judged(edited(recorded("gemm_tensor_fp32_fast_uniform"), "out",
                    [](int64_t row, int64_t column, float value) {
                      return value * (1 + 0.004F * static_cast<float>((row * 7 + column * 3) % 11));
                    }))
          .verdict;
  EXPECT_EQ(verdict.status, Status::error);
  EXPECT_TRUE(contains(verdict.reason, "undecided"));
}

TEST(Check, NeverAssumesAStaticScale) {
  const TensorMap halved{{"input", floats({2}, {1, 2})},
                         {"quantized", {"F8_E4M3", {2}, {0x40, 0x48}}},
                         {"scale", floats({}, {0.5F})}};
  EXPECT_TRUE(contains(judged(halved).verdict.reason, "--scale static"));
  EXPECT_EQ(judged(halved, {{"scale", "static"}}).verdict.status, Status::pass);
  EXPECT_EQ(judged(halved, {{"scale", "0.5"}}).verdict.status, Status::pass);
  EXPECT_EQ(judged(halved, {{"scale", "0.25"}}).verdict.status, Status::fail);
  // With `out` as well, both steps must be right.
  EXPECT_EQ(judged(with(halved, "out", floats({2}, {1, 2})), {{"scale", "static"}}).verdict.status,
            Status::pass);
  EXPECT_EQ(judged(with(halved, "out", floats({2}, {1, 3})), {{"scale", "static"}}).verdict.status,
            Status::fail);
  EXPECT_EQ(judged(with(halved, "out", floats({2}, {1, 2}))).verdict.status, Status::fail);
}

TEST(Check, TellsRowsFromColumnsOfASquareMatrix) {
  const auto by_columns = [](const std::vector<int64_t>& shape) {
    return judged({{"quantized", filled("F8_E4M3", {2, 2}, 0x38)},
                   {"scale", {"F8_E8M0", shape, {127, 128}}},
                   {"out", floats({2, 2}, {1, 2})}})
        .verdict.status;
  };
  EXPECT_EQ(by_columns({1, 2}), Status::pass);
  EXPECT_EQ(by_columns({2}), Status::pass);
  EXPECT_EQ(by_columns({2, 1}), Status::fail);
}

TEST(Check, TakesEveryShapeOfRowScalesAndLeadingDimensions) {
  TensorMap tensors = recorded("gemm_row_bf16");
  tensors.at("x").shape = {2, 8, 640};
  tensors.at("out").shape = {2, 8, 64};
  tensors.at("x_scale").shape = {16};
  tensors.at("w_scale").shape = {1, 64};
  EXPECT_EQ(judged(tensors, {{"granularity", "per_token"}}).verdict.status, Status::pass);
}

TEST(Check, JudgesEmptyOperands) {
  const auto product = [](int64_t m, int64_t n, int64_t k, float out) {
    return judged({{"x", filled("F8_E4M3", {m, k})},
                   {"w", filled("F8_E4M3", {n, k})},
                   {"x_scale", floats({}, {1})},
                   {"w_scale", floats({}, {1})},
                   {"out", floats({m, n}, {out})}})
        .verdict.status;
  };
  EXPECT_EQ(product(0, 2'000'000'000, 0, 0), Status::pass);
  EXPECT_EQ(product(2, 3, 0, 0), Status::pass);
  EXPECT_EQ(product(2, 3, 0, 1), Status::fail);
}

TEST(Check, RefusesTensorsAndClaimsThatDoNotFit) {
  const TensorMap gemm = recorded("gemm_block_bf16");
  const TensorMap quantization = recorded("quantize_row_bf16");
  const std::vector<std::tuple<TensorMap, Metadata, std::string>> faults{
      {{}, {}, "the tensors to check are missing"},
      {without(gemm, "w_scale"), {}, "the tensor 'w_scale' is missing: gemm has x [M,K]"},
      {without(quantization, "input"), {}, "the tensor 'input' is missing"},
      {with(gemm, "w", filled("F8_E4M3", {256, 500})), {}, "must be [N, 512]"},
      {gemm, {{"transposed", "w"}}, "must be [512, N]"},
      {gemm, {{"transposed", "w_scale"}}, "transposed as claimed"},
      {gemm, {{"transposed", "w,out"}}, "--transposed"},
      {with(gemm, "x", filled("U8", {16, 512})), {}, ".view(torch.float8_e4m3fn)"},
      {with(gemm, "x", filled("F8_E4M3FNUZ", {16, 512})), {}, "multiplies this format"},
      {with(gemm, "x", filled("F8_E4M3", {1LL << 40, 0})), {}, "over 2^31 - 1"},
      {with(gemm, "out", filled("BF16", {256, 16})), {}, "must be [16, 256]"},
      {with(gemm, "out", filled("I32", {16, 256})), {}, "must be BF16, F16 or F32"},
      {with(gemm, "bias", filled("BF16", {16})), {}, "must be [1, 256]"},
      {with(gemm, "w_scale", filled("F32", {3, 4})), {}, "[2, 4] by block"},
      {with(gemm, "w_scale", filled("I32", {2, 4})), {}, "four ue8m0 scales"},
      {with(gemm, "w_scale", filled("I16", {2, 4})), {}, "must be F32"},
      {gemm, {{"granularity", "row"}}, "[16, 1] by row, as claimed"},
      {gemm, {{"granularity", "column"}}, "no column scales"},
      {gemm, {{"match", "none"}}, "--match"},
      {gemm, {{"k_splits", "0"}}, "--k-splits"},
      {quantization, {{"scale", "static"}}, "[1, 1] by tensor"},
      {quantization, {{"recipe", "vlm"}}, "vllm"},
  };
  for (const auto& fault : faults) {
    EXPECT_TRUE(refused([&] { judged(std::get<0>(fault), std::get<1>(fault)); }, std::get<2>(fault)));
  }
  EXPECT_TRUE(refused([&] { judged(gemm, {}, {{"accumulate", "quick"}}); }, "__metadata__.accumulate"));
}

// Host memory, but not the host backend, so that the tensors are copied as they are for a GPU.
class CopyingBackend : public Backend {
 public:
  Memory allocate(std::size_t bytes) override { return host_backend().allocate(bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    sources.push_back(from);
    host_backend().copy(to, from, bytes);
  }
  std::size_t cache_bytes() override { return host_backend().cache_bytes(); }
  Facts run(const Job& job) override { return host_backend().run(job); }

  std::vector<const void*> sources;
};

TEST(Check, CopiesEachTensorOnceToAnotherBackend) {
  const SafetensorsFile file(source_path("tests/data/dumps/gemm_tensor_bf16_bias.safetensors"));
  CopyingBackend backend;
  EXPECT_EQ(FileCheck(file, {}).judge(backend).verdict.status, Status::pass);
  for (const Tensor& tensor : file.tensors()) {
    EXPECT_EQ(std::count(backend.sources.begin(), backend.sources.end(), tensor.bytes.data()), 1)
        << tensor.name;
  }
}

}  // namespace
}  // namespace fp8bench::test
