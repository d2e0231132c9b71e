#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

#include "numerics/causes/faults.hpp"

#include "numerics/model/slices.hpp"

namespace fp8bench {
namespace {

using Scales = std::vector<float>;

// The scales of an operand's rows, by `read(row, column)` of its grid.
Scales read_as(const SmallGemm& gemm, const WholeOperand& operand,
               const std::function<float(int64_t, int64_t)>& read) {
  const Scaling scaling = operand.scales.scaling;
  Scales scales;
  for (const int64_t row : operand.indices) {
    for (int64_t block = 0; block < gemm.scale_blocks; ++block)
      scales.push_back(read(row >> scaling.row_shift(), block * gemm.block_length >> scaling.column_shift()));
  }
  return scales;
}

// The scales as they are, and then as they are read in the wrong order: with or without their padding.
std::vector<Scales> in_every_order(const SmallGemm& gemm, const ScaledRows& rows,
                                   const WholeOperand& operand) {
  const Matrix& grid = operand.scales.grid;
  std::vector<Scales> orders{rows.scales};
  if (grid.data == nullptr) return orders;
  const std::function<float(int64_t)> layouts[] = {
      [&](int64_t at) { return grid.at(at / grid.columns, at % grid.columns); },
      [&](int64_t at) { return grid.at(at % grid.rows, at / grid.rows); },
      [&](int64_t at) { return dense_matrix(grid.data, grid.type, 1, grid.size()).at(0, at); }};
  const bool is_own_memory = grid.row_stride > 0 && grid.column_stride > 0;
  for (const auto& stored : std::span(layouts, is_own_memory ? 3 : 2)) {
    for (const bool by_rows : {true, false}) {
      orders.push_back(read_as(gemm, operand, [&](int64_t row, int64_t column) {
        return stored(by_rows ? row * grid.columns + column : column * grid.rows + row);
      }));
    }
  }
  return orders;
}

// Gives an operand the other's scales, for as many rows as there are scales. One covers `covered` rows.
void borrow(const SmallGemm& gemm, ScaledRows& rows, WholeOperand operand, const ScaleGrid& other,
            int64_t covered) {
  std::erase_if(operand.indices, [&](int64_t row) { return row / covered >= other.grid.rows; });
  operand.scales.scaling = {covered, other.scaling.columns};
  rows.values.rows = std::ssize(operand.indices);
  rows.scales =
      read_as(gemm, operand, [&](int64_t row, int64_t column) { return other.grid.at(row, column); });
}

const char* whose_scales(bool of_x, bool of_w) { return !of_w ? "x's" : !of_x ? "w's" : "x's and w's"; }

struct ScaleRounding {
  const char* words;
  float (*apply)(float);
};

constexpr ScaleRounding kScaleRoundings[] = {
    {"rounded to bf16", [](float scale) { return round_to(Element::bf16, scale); }},
    {"cut to bf16", [](float scale) { return float_of(bits_of(scale) & 0xFFFF0000U); }},
    {"rounded to fp16", [](float scale) { return round_to(Element::fp16, scale); }},
    {"cut down to powers of two", [](float scale) { return binade_of(scale); }},
    {"rounded up to powers of two",
     [](float scale) { return binade_of(scale) == scale ? scale : 2 * binade_of(scale); }},
    {"rounded to powers of two",
     [](float scale) { return binade_of(float_of(bits_of(scale) + (1U << 22))); }},
    {"rounded to powers of two", [](float scale) { return std::exp2(std::round(std::log2(scale))); }},
};

}  // namespace

Reproduction replay_transposed_scales(const GemmExcerpt& excerpt) {
  const SmallGemm& truth = excerpt.gemm();
  std::vector<Guess> guesses;
  for (const Scales& of_x : in_every_order(truth, truth.x, excerpt.x())) {
    for (const Scales& of_w : in_every_order(truth, truth.w, excerpt.w())) {
      const char* whose = whose_scales(of_x != truth.x.scales, of_w != truth.w.scales);
      Guess& guess = guesses.emplace_back(Guess{
          fmt::format("{} scales were read in the other order, or with the wrong strides", whose), truth});
      guess.gemm.x.scales = of_x;
      guess.gemm.w.scales = of_w;
    }
  }
  return replay(excerpt, guesses);
}

// Either the two pointers are exchanged, or the two indices.
Reproduction replay_exchanged_scales(const GemmExcerpt& excerpt) {
  const ScaleGrid& x = excerpt.x().scales;
  const ScaleGrid& w = excerpt.w().scales;
  if (x.grid.data == nullptr || w.grid.data == nullptr) return {};
  std::vector<Guess> guesses;
  for (const bool pointers : {true, false}) {
    SmallGemm gemm = excerpt.gemm();
    borrow(gemm, gemm.x, excerpt.x(), w, (pointers ? x : w).scaling.rows);
    borrow(gemm, gemm.w, excerpt.w(), x, (pointers ? w : x).scaling.rows);
    guesses.push_back({"x was multiplied by w's scales, and w by x's", gemm});
  }
  return replay(excerpt, guesses);
}

Reproduction replay_other_layout(const GemmExcerpt& excerpt) {
  const SmallGemm& truth = excerpt.gemm();
  const auto misread = [&](const WholeOperand& operand, const Scales& right) {
    const Matrix& grid = operand.scales.grid;
    if (grid.type != Element::e8m0 || operand.scales.scaling != kPerMxGroup || grid.column_stride != 1)
      return right;
    const Matrix bytes = dense_matrix(grid.data, grid.type, 1, bytes_spanned(grid));
    Matrix other = grid;
    other.tiled = !grid.tiled;
    other.row_stride = round_up(grid.columns, other.tiled ? kScaleTileColumns : 1);
    return read_as(truth, operand, [&](int64_t row, int64_t column) {
      const int64_t index = other.index_of(row, column);
      return index < bytes.columns ? bytes.at(0, index) : 0;
    });
  };
  std::vector<Guess> guesses;
  for (const auto& [of_x, of_w] : {std::pair{true, false}, {false, true}, {true, true}}) {
    const bool are_tiled = (of_x ? excerpt.x() : excerpt.w()).scales.grid.tiled;
    Guess& guess = guesses.emplace_back(
        Guess{fmt::format("{} scales are {}, but were read as {}", whose_scales(of_x, of_w),
                          are_tiled ? "tiled" : "plain", are_tiled ? "plain" : "tiled"),
              truth});
    if (of_x) guess.gemm.x.scales = misread(excerpt.x(), truth.x.scales);
    if (of_w) guess.gemm.w.scales = misread(excerpt.w(), truth.w.scales);
  }
  return replay(excerpt, guesses);
}

Reproduction replay_zero_byte(const GemmExcerpt& excerpt) {
  Guess guess{"the scale byte 0 was read as zero, but it stands for 2^-127", excerpt.gemm()};
  for (Scales* scales : {&guess.gemm.x.scales, &guess.gemm.w.scales})
    std::ranges::replace(*scales, 0x1p-127F, 0.0F);
  return replay(excerpt, {guess});
}

Reproduction replay_rounded_scales(const GemmExcerpt& excerpt) {
  std::vector<Guess> guesses;
  for (const auto& [of_x, of_w] : {std::pair{true, false}, {false, true}, {true, true}}) {
    for (const ScaleRounding& rounding : kScaleRoundings) {
      SmallGemm gemm = excerpt.gemm();
      if (of_x)
        std::transform(gemm.x.scales.begin(), gemm.x.scales.end(), gemm.x.scales.begin(), rounding.apply);
      if (of_w)
        std::transform(gemm.w.scales.begin(), gemm.w.scales.end(), gemm.w.scales.begin(), rounding.apply);
      guesses.push_back({fmt::format("{} scales were {}", whose_scales(of_x, of_w), rounding.words), gemm});
    }
  }
  return replay(excerpt, guesses);
}

}  // namespace fp8bench
