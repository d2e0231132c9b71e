// The two tiled products: the tensor-core model's, and the exact one. A backend cuts the window into square
// tiles, and those into patches, one for each GPU thread. For each stretch of K it stages the tile's
// operands, then advances every patch; at the end it stores them. The host takes the same steps in turn.
#pragma once

#include "numerics/backend/operand_jobs.hpp"
#include "numerics/model/tensor_core.hpp"

namespace fp8bench {

inline constexpr int kPatchesPerSide = 16;

// A rectangle of the output. What is computed for it is stored densely.
struct Window {
  int64_t top = 0;
  int64_t left = 0;
  int64_t rows = 0;
  int64_t columns = 0;

  [[nodiscard]] constexpr int64_t size() const { return rows * columns; }
  [[nodiscard]] constexpr bool reaches(int64_t row, int64_t column) const {
    return row < top + rows && column < left + columns;
  }
  [[nodiscard]] constexpr int64_t index(int64_t row, int64_t column) const {
    return (row - top) * columns + (column - left);
  }
  friend constexpr bool operator==(const Window&, const Window&) = default;
};

// A patch's first element, in the output and in its tile.
struct Corner {
  int64_t row = 0;
  int64_t column = 0;
  int tile_row = 0;
  int tile_column = 0;
};

constexpr bool contains(const Matrix& matrix, int64_t row, int64_t column) {
  return row < matrix.rows && column < matrix.columns;
}

struct Factors {
  ScaledMatrix x;
  ScaledMatrix w;
  Matrix bias;  // without data where there is none

  [[nodiscard]] constexpr int64_t k() const { return x.values.columns; }
  [[nodiscard]] constexpr bool block_scaled() const {
    return x.scaling.varies_by_column() || w.scaling.varies_by_column();
  }
  // Adding -0 changes no value, not even the sign of a zero.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float addend(int64_t column) const {
    return bias.data == nullptr ? -0.0F : bias.at(0, column);
  }
};

// Gives the fp32 totals, before the bias and before any scales that hold for all of K.
struct ModelProduct {
  Factors factors;
  Window window;
  Arithmetic arithmetic;
  float* totals = nullptr;

  template <int kRows>
  using Stage = FactorPanel<kRows>;

  template <int kSide>
  struct Patch {
    float accumulator[kSide][kSide] = {};  // in the tensor core
    float run[kSide][kSide] = {};          // the fp32 sum of this run of K
    float total[kSide][kSide] = {};        // of the earlier runs
  };

  template <int kRows>
  static FP8BENCH_HOST_DEVICE void stage(Stage<kRows>& panel, int panel_row, int panel_k,
                                         const ScaledMatrix& operand, int64_t row, int64_t k) {
    const Matrix& values = operand.values;
    panel.set(panel_row, panel_k, contains(values, row, k) ? values.at(row, k) : 0, values.type);
  }

  template <int kSide, int kRows>
  FP8BENCH_HOST_DEVICE void advance(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                    const Corner& corner, int64_t k) const {
    FP8BENCH_UNROLL(1)
    for (int first = 0; first < kStretch; first += arithmetic.core.products_per_step) {
      tensor_core_step(arithmetic.core, x, w, corner.tile_row, corner.tile_column, first, patch.accumulator);
    }
    const bool ends_k = k + kStretch >= factors.k();
    if (!ends_k && (k + kStretch) % kPromotionLength != 0) return;
    const bool ends_run =
        ends_k || arithmetic.splits_before(static_cast<int>(k / kPromotionLength) + 1,
                                           static_cast<int>(ceil_div(factors.k(), kPromotionLength)));
    if (ends_run || arithmetic.accumulate == Accumulate::precise) promote(patch, corner, k);
    if (!ends_run) return;
    for_patch<kSide>([&](int i, int j) {
      patch.total[i][j] += patch.run[i][j];
      patch.run[i][j] = 0;
    });
  }

  template <int kSide>
  FP8BENCH_HOST_DEVICE void store(const Patch<kSide>& patch, const Corner& corner) const {
    for_patch<kSide>([&](int i, int j) {
      if (!window.reaches(corner.row + i, corner.column + j)) return;
      totals[window.index(corner.row + i, corner.column + j)] = patch.total[i][j];
    });
  }

 private:
  template <int kSide>
  FP8BENCH_HOST_DEVICE void promote(Patch<kSide>& patch, const Corner& corner, int64_t k) const {
    float x_scales[kSide];
    float w_scales[kSide];
    FP8BENCH_UNROLL(1)
    for (int i = 0; i < kSide; ++i) {
      x_scales[i] = block_scale(factors.x, corner.row + i, k);
      w_scales[i] = block_scale(factors.w, corner.column + i, k);
    }
    for_patch<kSide>([&](int i, int j) {
      patch.run[i][j] =
          arithmetic.order.apply(patch.accumulator[i][j], x_scales[i], w_scales[j], patch.run[i][j]);
      patch.accumulator[i][j] = 0;
    });
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE float block_scale(const ScaledMatrix& operand, int64_t row,
                                                       int64_t k) const {
    return factors.block_scaled() && row < operand.values.rows ? operand.scale_at(row, k) : 1;
  }
};

// Gives the product in fp64, with the bias, and if asked the sizes of its terms.
struct ExactProduct {
  Factors factors;
  Window window;
  double* sums = nullptr;
  float* spreads = nullptr;     // the root of the sum of the products' squares
  float* magnitudes = nullptr;  // the sum of their magnitudes, and the bias's

  template <int kRows>
  using Stage = Panel<double, kRows>;

  template <int kSide>
  struct Patch {
    double sum[kSide][kSide] = {};
    double squares[kSide][kSide] = {};
    double magnitude[kSide][kSide] = {};
  };

  template <int kRows>
  static FP8BENCH_HOST_DEVICE void stage(Stage<kRows>& panel, int panel_row, int panel_k,
                                         const ScaledMatrix& operand, int64_t row, int64_t k) {
    panel.at[panel_k][panel_row] = contains(operand.values, row, k) ? operand.exact(row, k) : 0;
  }

  template <int kSide, int kRows>
  FP8BENCH_HOST_DEVICE void advance(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                    const Corner& corner, int64_t /*k*/) const {
    const auto product = [&](int k, int i, int j) {
      return x.at[k][corner.tile_row + i] * w.at[k][corner.tile_column + j];
    };
    if (spreads == nullptr) {
      FP8BENCH_UNROLL(1)
      for (int k = 0; k < kStretch; ++k) {
        for_patch<kSide>([&](int i, int j) { patch.sum[i][j] += product(k, i, j); });
      }
      return;
    }
    FP8BENCH_UNROLL(1)
    for (int k = 0; k < kStretch; ++k) {
      for_patch<kSide>([&](int i, int j) {
        const double term = product(k, i, j);
        patch.sum[i][j] += term;
        patch.squares[i][j] += term * term;
        patch.magnitude[i][j] += fabs(term);
      });
    }
  }

  template <int kSide>
  FP8BENCH_HOST_DEVICE void store(const Patch<kSide>& patch, const Corner& corner) const {
    const Patch<kSide> copy = patch;  // indexed by a rolled loop, which would push `patch` out of registers
    FP8BENCH_UNROLL(1)
    for (int place = 0; place < kSide * kSide; ++place) {
      const int i = place / kSide;
      const int j = place % kSide;
      if (!window.reaches(corner.row + i, corner.column + j)) continue;
      const int64_t index = window.index(corner.row + i, corner.column + j);
      const float addend = factors.addend(corner.column + j);
      sums[index] = copy.sum[i][j] + addend;
      if (spreads == nullptr) continue;
      const double most = largest_of(Element::fp32);
      spreads[index] = static_cast<float>(smaller(most, sqrt(copy.squares[i][j])));
      magnitudes[index] = static_cast<float>(smaller(most, copy.magnitude[i][j] + fabsf(addend)));
    }
  }
};

// One tile of a product, whose patches are kSide x kSide.
template <class Product, int kSide>
class Tile {
 public:
  static constexpr int kRows = kPatchesPerSide * kSide;
  using Patch = typename Product::template Patch<kSide>;
  using Stage = typename Product::template Stage<kRows>;

  static constexpr int64_t count(const Window& window) {
    return ceil_div(window.rows, kRows) * ceil_div(window.columns, kRows);
  }

  constexpr Tile(const Window& window, int64_t index)
      : top_(window.top + index / ceil_div(window.columns, kRows) * kRows),
        left_(window.left + index % ceil_div(window.columns, kRows) * kRows) {}

  [[nodiscard]] constexpr Corner corner(int patch) const {
    const int row = patch / kPatchesPerSide * kSide;
    const int column = patch % kPatchesPerSide * kSide;
    return {top_ + row, left_ + column, row, column};
  }

  // Stages every `step`th element from `first`. Rows that no patch inside the window reads are left out.
  FP8BENCH_HOST_DEVICE void stage(const Product& product, Stage& x, Stage& w, int64_t k, int first,
                                  int step) const {
    const Window& window = product.window;
    stage_rows(x, product.factors.x, top_, window.top + window.rows - top_, k, first, step);
    stage_rows(w, product.factors.w, left_, window.left + window.columns - left_, k, first, step);
  }

 private:
  static FP8BENCH_HOST_DEVICE void stage_rows(Stage& panel, const ScaledMatrix& operand, int64_t first_row,
                                              int64_t rows_left, int64_t k, int first, int step) {
    const int elements = static_cast<int>(round_up(smaller(rows_left, int64_t{kRows}), kSide)) * kStretch;
    FP8BENCH_UNROLL(1)
    for (int index = first; index < elements; index += step) {
      const int row = index / kStretch;
      Product::stage(panel, row, index % kStretch, operand, first_row + row, k + index % kStretch);
    }
  }

  int64_t top_;
  int64_t left_;
};

}  // namespace fp8bench
