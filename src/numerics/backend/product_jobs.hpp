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
  static FP8BENCH_HOST_DEVICE void stage(Stage<kRows>& panel, int row, int k, float value, float /*scale*/,
                                         Element type) {
    panel.set(row, k, value, type);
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
    const bool keeps = !ends_run && arithmetic.accumulate == Accumulate::fast;
    if (!keeps || factors.block_scaled()) end_block(patch, corner, k, keeps);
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
  // Moves the accumulators into the run's sums, or `keeps` them and restates them in the next block's scales.
  template <int kSide>
  FP8BENCH_HOST_DEVICE void end_block(Patch<kSide>& patch, const Corner& corner, int64_t k,
                                      bool keeps) const {
    float x_scales[2][kSide];  // of this block, and of the next
    float w_scales[2][kSide];
    FP8BENCH_UNROLL(1)
    for (int next = 0; next <= int{keeps}; ++next) {
      FP8BENCH_UNROLL(1)
      for (int i = 0; i < kSide; ++i) {
        x_scales[next][i] = block_scale(factors.x, corner.row + i, k + next * kStretch);
        w_scales[next][i] = block_scale(factors.w, corner.column + i, k + next * kStretch);
      }
    }
    for_patch<kSide>([&](int i, int j) {
      float& accumulator = patch.accumulator[i][j];
      if (keeps) {
        const float ratio = x_scales[0][i] * w_scales[0][j] / (x_scales[1][i] * w_scales[1][j]);
        if (can_rescale(accumulator, ratio)) {
          accumulator *= ratio;
          return;
        }
      }
      patch.run[i][j] = arithmetic.order.apply(accumulator, x_scales[0][i], w_scales[0][j], patch.run[i][j]);
      accumulator = 0;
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
  static FP8BENCH_HOST_DEVICE void stage(Stage<kRows>& panel, int row, int k, float value, float scale,
                                         Element /*type*/) {
    panel.at[k][row] = static_cast<double>(value) * scale;
  }

  template <int kSide, int kRows>
  FP8BENCH_HOST_DEVICE void advance(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                    const Corner& corner, int64_t /*k*/) const {
    // The host's registers hold only a part of its larger patch.
    constexpr int kHeld = smaller(kSide, 4);
    for (int top = 0; top < kSide && window.reaches(corner.row + top, corner.column); top += kHeld) {
      for (int left = 0; left < kSide; left += kHeld) {
        const Corner part{top, left, corner.tile_row + top, corner.tile_column + left};
        spreads == nullptr ? add<false, kHeld>(patch, x, w, part) : add<true, kHeld>(patch, x, w, part);
      }
    }
  }

  // `part` counts its rows and columns within the patch.
  template <bool kWithSizes, int kHeld, int kSide, int kRows>
  static FP8BENCH_HOST_DEVICE void add(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                       const Corner& part) {
    Patch<kHeld> held;
    const auto pair_up = [&](const auto& visit) {
      for_patch<kHeld>([&](int i, int j) {
        visit(held.sum[i][j], patch.sum[part.row + i][part.column + j]);
        if constexpr (!kWithSizes) return;
        visit(held.squares[i][j], patch.squares[part.row + i][part.column + j]);
        visit(held.magnitude[i][j], patch.magnitude[part.row + i][part.column + j]);
      });
    };
    pair_up([](double& own, double& kept) { own = kept; });
    FP8BENCH_UNROLL(1)
    for (int k = 0; k < kStretch; ++k) {
      for_patch<kHeld>([&](int i, int j) {
        const double term = x.at[k][part.tile_row + i] * w.at[k][part.tile_column + j];
        held.sum[i][j] += term;
        if constexpr (!kWithSizes) return;
        held.squares[i][j] += term * term;
        held.magnitude[i][j] += fabs(term);
      });
    }
    pair_up([](double& own, double& kept) { kept = own; });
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
    const Matrix values = operand.values;
    const int rows = static_cast<int>(round_up(smaller(rows_left, int64_t{kRows}), kSide));
    // A stretch lies within one scale's group, so a thread that stages all of a row fetches that once.
    const int run = step == 1 ? kStretch : 1;
    FP8BENCH_UNROLL(1)
    for (int index = first; index < rows * kStretch; index += step * run) {
      const int row = index / kStretch;
      const int64_t length = contains(values, first_row + row, k) ? values.columns - k : 0;
      const float scale = length > 0 ? operand.scale_at(first_row + row, k) : 0;
      FP8BENCH_UNROLL(1)
      for (int at = index % kStretch; at < index % kStretch + run; ++at) {
        const bool exists = at < length;
        Product::stage(panel, row, at, exists ? values.at(first_row + row, k + at) : 0, exists ? scale : 0,
                       values.type);
      }
    }
  }

  int64_t top_;
  int64_t left_;
};

}  // namespace fp8bench
