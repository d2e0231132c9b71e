// MXFP8 dumps. They are made here from the format's definition, and not by the reference.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/text/text.hpp"
#include "check/dumps.hpp"
#include "numerics/backend/operands.hpp"
#include "support/program.hpp"

namespace fp8bench::test {
namespace {

// A scale's exponent, from amax = fraction * 2^exponent.
using Rule = std::function<int(float fraction, int exponent)>;

Rule doubling_from(float least_fraction) {
  return [=](float fraction, int exponent) { return exponent - 8 + (fraction >= least_fraction ? 1 : 0); };
}

const Rule kUp = doubling_from(std::nextafter(1.75F, 2.0F));

// The groups differ in size, so that a wrong index shows.
OwnedTensor wide_values(int64_t rows, int64_t columns, Input input) {
  TensorMap tensors{{"input", filled("BF16", {rows, columns})}};
  generate(host_backend(), {.input = input}, view(tensors["input"]));
  return edited(tensors, "input", [](int64_t row, int64_t column, float value) {
    return std::ldexp(value, static_cast<int>((row * 5 + row / 32 + column / 32 * 3) % 7));
  })["input"];
}

TensorMap quantized(OwnedTensor input, const Rule& rule) {
  const int64_t rows = input.shape[0], groups = input.shape[1] / 32;
  OwnedTensor values = filled("F8_E4M3", input.shape), scales = filled("U8", {rows, groups});
  const Matrix from = view(input), to = view(values);
  for (int64_t group = 0; group < rows * groups; ++group) {
    float amax = 0;
    for (int64_t at = 32 * group; at < 32 * group + 32; ++at) amax = std::max(amax, std::abs(from.at(0, at)));
    const int exponent = rule(std::ldexp(amax, -std::ilogb(amax)), std::ilogb(amax));
    scales.bytes[group] = exponent + 127;
    for (int64_t at = 32 * group; at < 32 * group + 32; ++at)
      to.set(0, at, std::clamp(std::ldexp(from.at(0, at), -exponent), -448.0F, 448.0F));
  }
  return {{"input", input}, {"quantized", values}, {"scale", scales}};
}

OwnedTensor tiled(const OwnedTensor& scales) {
  const int64_t rows = scales.shape[0], groups = scales.shape[1], across = ceil_div(groups, 4);
  OwnedTensor tiles = filled("U8", {ceil_div(rows, 128) * across * 512});
  for (int64_t at = 0; at < rows * groups; ++at) {
    const int64_t row = at / groups, group = at % groups;
    tiles.bytes[(row / 128 * across + group / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + group % 4] =
        scales.bytes[at];
  }
  return tiles;
}

TensorMap operands(int64_t m, int64_t n, int64_t k) {
  TensorMap x = quantized(wide_values(m, k, Input::x), kUp), w = quantized(wide_values(n, k, Input::w), kUp);
  return {{"x", x["quantized"]}, {"x_scale", x["scale"]}, {"w", w["quantized"]}, {"w_scale", w["scale"]}};
}

// In fp64. `scale_of` says what a kernel takes a byte for.
OwnedTensor product(
    TensorMap tensors,
    const std::function<double(int)>& scale_of = [](int byte) { return std::ldexp(1, byte - 127); }) {
  const auto real = [&](const std::string& name) {
    const Matrix values = view(tensors[name]);
    const std::vector<std::uint8_t>& bytes = tensors[name + "_scale"].bytes;
    std::vector<double> numbers(values.size());
    for (int64_t at = 0; at < values.size(); ++at) numbers[at] = values.at(0, at) * scale_of(bytes[at / 32]);
    return numbers;
  };
  const std::vector<double> x = real("x"), w = real("w");
  const int64_t m = tensors["x"].shape[0], n = tensors["w"].shape[0], k = tensors["x"].shape[1];
  OwnedTensor out = filled("BF16", {m, n});
  for (int64_t at = 0; at < m * n; ++at)
    view(out).set(
        0, at,
        static_cast<float>(std::inner_product(&x[at / n * k], &x[at / n * k] + k, &w[at % n * k], 0.0)));
  return out;
}

std::string cause_of(const TensorMap& tensors, const Metadata& flags = {}) {
  const Verdict verdict = judged(tensors, flags).verdict;
  EXPECT_EQ(verdict.status, Status::fail) << verdict.reason;
  return verdict.accuracy.value().cause;
}

void expect_pass(const TensorMap& tensors, const Metadata& flags = {}) {
  const Verdict verdict = judged(tensors, flags).verdict;
  EXPECT_EQ(verdict.status, Status::pass) << verdict.reason;
}

TEST(MxDump, EachRuleIsItsOwnRecipeAndNoOther) {
  const std::map<std::string, Rule> rules{{"default", kUp},
                                          {"ocp", doubling_from(2)},
                                          {"compressed-tensors", doubling_from(1.75F)},
                                          {"torchao-ceil", doubling_from(std::nextafter(1.0F, 2.0F))},
                                          {"torchao-even", doubling_from(1.9375F)}};
  for (const auto& [name, rule] : rules) {
    SCOPED_TRACE(name);
    const TensorMap dump = quantized(wide_values(130, 416, Input::x), rule);
    expect_pass(dump);
    expect_pass(with(dump, "scale", tiled(dump.at("scale"))), {{"recipe", name}, {"match", "exact"}});
    EXPECT_EQ(cause_of(dump, {{"recipe", name == "ocp" ? "default" : "ocp"}}), "scale_rounding");
  }
}

TEST(MxDump, ScalesThatAreRoundedToNearestAreNamed) {
  const Rule nearest = [](float fraction, int exponent) {
    return static_cast<int>(std::lround(std::log2(std::ldexp(fraction, exponent) / 448)));
  };
  EXPECT_EQ(cause_of(quantized(wide_values(32, 256, Input::x), nearest)), "scale_rounding");
}

TEST(MxDump, PaddingThatIsNotZeroGetsANote) {
  TensorMap dump = quantized(wide_values(3, 64, Input::x), kUp);
  dump["scale"] = tiled(dump["scale"]);
  dump["scale"].bytes.back() = 0xFF;
  EXPECT_PRED2(contains, joined(judged(dump).verdict.notes), "1 bytes in the padding");
}

TEST(MxDump, AProductPassesInBothLayoutsAndOneWrongScaleFails) {
  TensorMap dump = operands(5, 130, 416);
  dump["out"] = product(dump);
  expect_pass(dump);
  expect_pass(with(with(dump, "x_scale", tiled(dump["x_scale"])), "w_scale", tiled(dump["w_scale"])));
  ++dump["w_scale"].bytes[100];
  EXPECT_EQ(judged(dump).verdict.status, Status::fail);
}

TEST(MxDump, TiledScalesThatAreReadAsPlainAreNamed) {
  TensorMap dump = operands(4, 128, 256);
  dump["out"] = product(with(dump, "w_scale", tiled(dump["w_scale"])));
  dump["w_scale"] = tiled(dump["w_scale"]);
  EXPECT_EQ(cause_of(dump), "scale_layout");
}

TEST(MxDump, TheByteZeroIsNotZero) {
  TensorMap dump = operands(4, 64, 128);
  std::ranges::fill(dump["x_scale"].bytes, 0);
  for (std::size_t at = 0; at < dump["x_scale"].bytes.size(); at += 2) dump["x_scale"].bytes[at] = 1;
  for (std::uint8_t& byte : dump["w_scale"].bytes) byte += 100;
  expect_pass(with(dump, "out", product(dump)));
  const auto shifted = [](int byte) { return byte == 0 ? 0 : std::ldexp(1, byte - 127); };
  EXPECT_EQ(cause_of(with(dump, "out", product(dump, shifted))), "scale_zero_byte");
}

// x's first group is 2^30 times its second, and meets zeros of w. Folding flushes the second group.
TEST(MxDump, FoldingPassesOnlyAsFast) {
  TensorMap dump = operands(8, 64, 64);
  dump = edited(dump, "w", [](int64_t, int64_t k, float value) { return k < 32 ? 0 : value; });
  for (std::size_t at = 0; at < dump["x_scale"].bytes.size(); at += 2) dump["x_scale"].bytes[at] += 30;
  expect_pass(with(dump, "out", product(dump)), {{"accumulate", "precise"}});
  dump["out"] = filled("BF16", {8, 64});
  EXPECT_NE(judged(dump).verdict.status, Status::pass);
  EXPECT_EQ(judged(dump, {{"accumulate", "precise"}}).verdict.status, Status::fail);
  const Verdict fast = judged(dump, {{"accumulate", "fast"}}).verdict;
  EXPECT_EQ(fast.accuracy.value().arithmetic, "sm90-fast-folded");
  EXPECT_EQ(fast.accuracy.value().match, Match::exact);
}

}  // namespace
}  // namespace fp8bench::test
