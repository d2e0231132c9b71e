// Dumps whose tensors are saved as engines hold them.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "check/dumps.hpp"
#include "numerics/backend/operands.hpp"
#include "numerics/judge/gemm_judge.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

OwnedTensor padded(const OwnedTensor& tensor, int64_t rows, int64_t columns) {
  return rearranged(tensor, rows, columns, false);
}

TensorMap with_turned(TensorMap tensors, const Words& names) {
  for (const std::string& name : names) tensors[name] = turned(tensors.at(name));
  return tensors;
}

// Of fp32 powers of two. Each row of scales is repeated `repeats` times, up to `rows`.
OwnedTensor exponents(OwnedTensor scales, int64_t rows, int64_t repeats = 1) {
  const Matrix from = view(scales);
  OwnedTensor bytes = filled("U8", {rows, from.columns});
  for (int64_t at = 0; at < rows * from.columns; ++at)
    bytes.bytes[at] = from.code(at / from.columns / repeats, at % from.columns) >> kFloatFractionBits;
  return bytes;
}

OwnedTensor packed(const OwnedTensor& bytes) {
  const int64_t words = ceil_div(bytes.shape[1], 4);
  return {"I32", {bytes.shape[0], words}, padded(bytes, bytes.shape[0], 4 * words).bytes};
}

// A right block-scaled product, whose scales are different powers of two.
TensorMap block_product(int64_t m, int64_t n, int64_t k) {
  const int64_t blocks = ceil_div(k, kScaleBlock);
  TensorMap tensors{{"x", filled("F8_E4M3", {m, k})},
                    {"w", filled("F8_E4M3", {n, k})},
                    {"x_scale", floats({m, blocks}, {1, 2, 4, 0.5, 8, 0.25, 16})},
                    {"w_scale", floats({ceil_div(n, kScaleBlock), blocks}, {1, 4, 0.5, 2, 8, 0.25, 16})},
                    {"out", filled("BF16", {m, n})}};
  generate(host_backend(), {.input = Input::x}, view(tensors["x"]));
  generate(host_backend(), {.input = Input::w}, view(tensors["w"]));
  model_gemm(host_backend(),
             {{view(tensors["x"]), view(tensors["x_scale"]), kPerGroup},
              {view(tensors["w"]), view(tensors["w_scale"]), kPerBlock}},
             Accumulate::precise, 1, view(tensors["out"]));
  return tensors;
}

void expect_read(const TensorMap& tensors, const std::string& words, const Metadata& flags = {}) {
  const Verdict verdict = judged(tensors, flags).verdict;
  EXPECT_EQ(verdict.status, Status::pass) << words << ": " << verdict.reason;
  EXPECT_EQ(verdict.accuracy.value().match, Match::exact) << words;
  EXPECT_PRED2(contains, joined(verdict.notes), words);
  const std::string result = tensors.contains("out") ? "out" : "quantized";
  const TensorMap wrong =
      edited(tensors, result, [](int64_t row, int64_t, float value) { return row == 1 ? -value : value; });
  EXPECT_EQ(judged(wrong, flags).verdict.status, Status::fail) << words;
}

TEST(DumpLayouts, TheOneReadingThatFitsIsTakenAndNamed) {
  TensorMap gemm = block_product(6, 200, 640);
  const OwnedTensor& x_scale = gemm["x_scale"];
  const OwnedTensor& w_scale = gemm["w_scale"];
  expect_read(with_turned(gemm, {"x_scale"}), "'x_scale' (F32 [5, 6]) was read transposed: [6, 5] by group");
  expect_read(with_turned(gemm, {"w"}), "'w' (F8_E4M3 [640, 200]) was read transposed");
  expect_read(with_turned(gemm, {"w", "w_scale"}), "[2, 5] by block");
  expect_read(with(gemm, "x_scale", padded(x_scale, 8, 5)), "without its padding");
  expect_read(with(gemm, "x_scale", turned(padded(x_scale, 128, 5))), "transposed and without its padding");
  expect_read(with(gemm, "w_scale", turned(padded(w_scale, 2, 8))), "transposed and without its padding");
  expect_read(with(gemm, "x_scale", exponents(x_scale, 6)), "as ue8m0");
  expect_read(with(gemm, "x_scale", packed(exponents(x_scale, 6))), "four ue8m0");
  expect_read(with(gemm, "x_scale", turned(padded(packed(exponents(x_scale, 6)), 8, 2))), "four ue8m0");
  expect_read(with(gemm, "w_scale", packed(exponents(w_scale, 200, kScaleBlock))), "[200, 5] by group");
}

TEST(DumpLayouts, RowScalesMayBePadded) {
  TensorMap gemm = recorded("gemm_row_bf16");
  gemm["x_scale"].shape = {16, 1};
  OwnedTensor scales = padded(gemm["x_scale"], 32, 1);
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{32, 1}, {1, 32}, {32}}) {
    scales.shape = shape;
    expect_read(with(gemm, "x_scale", scales), "without its padding: [16, 1] by row");
  }
}

TEST(DumpLayouts, AQuantizersScalesAreReadAlike) {
  TensorMap tensors = recorded("quantize_group_ue8m0_lmdeploy");
  const OwnedTensor& scales = tensors["scale"];
  expect_read(with_turned(tensors, {"scale"}), "was read transposed");
  expect_read(with(tensors, "scale", packed(exponents(scales, scales.shape[0]))), "four ue8m0");
}

TEST(DumpLayouts, OfTwoReadingsTheDocumentedOneIsTakenAndTheOtherNamed) {
  const TensorMap gemm = block_product(3, 384, 384);
  for (const auto& [names, cause] : {std::pair{Words{"x_scale"}, "scales_transposed"},
                                     {{"w_scale"}, "scales_transposed"},
                                     {{"x_scale", "w_scale"}, "scales_transposed"},
                                     {{"w"}, "w_transposed"},
                                     {{"w", "w_scale"}, "w_transposed"}}) {
    const std::string list = joined(names, ",");
    const Verdict verdict = judged(with_turned(gemm, names)).verdict;
    EXPECT_EQ(verdict.status, Status::fail) << list;
    EXPECT_EQ(verdict.accuracy.value().cause, cause) << list;
    EXPECT_PRED2(contains, verdict.reason, "right with --transposed " + list + ", if");
    expect_read(with_turned(gemm, names), "was read transposed", {{"transposed", list}});
    EXPECT_EQ(judged(gemm, {{"transposed", list}}).verdict.status, Status::fail) << list;
  }
}

TEST(DumpLayouts, AnOrderThatChangesNothingExplainsNothing) {
  TensorMap gemm = block_product(2, 256, 256);
  gemm["w_scale"] = floats({2, 2}, {1});
  model_gemm(host_backend(),
             {{view(gemm["x"]), view(gemm["x_scale"]), kPerGroup},
              {view(gemm["w"]), view(gemm["w_scale"]), kPerBlock}},
             Accumulate::precise, 1, view(gemm["out"]));
  view(gemm["out"]).set(1, 1, 1000);
  const Verdict verdict = judged(gemm, {{"transposed", "scale"}}).verdict;
  EXPECT_EQ(verdict.status, Status::fail);
  EXPECT_EQ(verdict.accuracy.value().cause, "");
  EXPECT_PRED2(contains, joined(verdict.notes), "--transposed scale was not used");
}

}  // namespace
}  // namespace fp8bench::test
