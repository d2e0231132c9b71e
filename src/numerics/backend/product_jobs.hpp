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
  Matrix bias;  // these two are without data where there is none
  Matrix c;
  float out_factor = 1;

  [[nodiscard]] constexpr int64_t k() const { return x.values.columns; }
  [[nodiscard]] constexpr bool block_scaled() const {
    return x.scaling.varies_by_column() || w.scaling.varies_by_column();
  }
  [[nodiscard]] constexpr bool is_mx() const { return x.scaling.is_mx() || w.scaling.is_mx(); }
  // The stretch of K after which `precise` promotes, and scales that change along K do.
  [[nodiscard]] constexpr int part_length() const { return is_mx() ? kMxGroup : kPromotionLength; }
  // Adding -0 changes no value, not even the sign of a zero.
  [[nodiscard]] FP8BENCH_HOST_DEVICE float addend(int64_t row, int64_t column) const {
    return (bias.data == nullptr ? -0.0F : bias.at(0, column)) +
           (c.data == nullptr ? -0.0F : c.at(row, column));
  }
  [[nodiscard]] constexpr bool has_addend() const { return bias.data != nullptr || c.data != nullptr; }
};

// Gives the fp32 totals, before the bias and before any scales that hold for all of K. With folded scales,
// the factors are the folded ones, and the totals have their scales.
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
  FP8BENCH_HOST_DEVICE void stage(Stage<kRows>& panel, int row, int k, float value, float /*scale*/,
                                  float least_normal) const {
    // Each step's products lie together.
    const int place = arithmetic.core.interleaved ? k % 4 / 2 * 16 + k / 4 * 2 + k % 2 : k;
    panel.set(row, place, value, arithmetic.core.true_subnormals ? 0x1p-14F : least_normal);
  }

  template <int kSide, int kRows>
  FP8BENCH_HOST_DEVICE void advance(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                    const Corner& corner, int64_t k) const {
    float earlier[kSide][kSide] = {};
    if (arithmetic.core.adds_late) {
      for_patch<kSide>([&](int i, int j) {
        earlier[i][j] = patch.accumulator[i][j];
        patch.accumulator[i][j] = 0;
      });
    }
    FP8BENCH_UNROLL(1)
    for (int first = 0; first < kStretch; first += arithmetic.core.products_per_step) {
      tensor_core_step(arithmetic.core, x, w, corner.tile_row, corner.tile_column, first, patch.accumulator);
    }
    if (arithmetic.core.adds_late)
      for_patch<kSide>([&](int i, int j) { patch.accumulator[i][j] += earlier[i][j]; });
    if (k + kStretch < factors.k() && (k + kStretch) % kPromotionLength != 0 && !factors.is_mx()) return;

    const bool ends_run = ends_run_after(k);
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
      const float scale =
          arithmetic.mx_scales == MxScales::folded
              ? factors.x.scale_at(corner.row + i, 0) * factors.w.scale_at(corner.column + j, 0)
              : 1;
      totals[window.index(corner.row + i, corner.column + j)] = patch.total[i][j] * scale;
    });
  }

  // Whether a run of K ends with the stretch from `k`.
  [[nodiscard]] constexpr bool ends_run_after(int64_t k) const {
    const int64_t next = k + kStretch;
    return next >= factors.k() ||
           (next % kPromotionLength == 0 &&
            arithmetic.splits_before(static_cast<int>(next / kPromotionLength),
                                     static_cast<int>(ceil_div(factors.k(), kPromotionLength))));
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
    const auto empty = [&](const ScaleOrder& order, int i, int j) {
      patch.run[i][j] = order.apply(patch.accumulator[i][j], x_scales[0][i], w_scales[0][j], patch.run[i][j]);
      patch.accumulator[i][j] = 0;
    };
#ifndef __CUDA_ARCH__
    // Without branches the usual case becomes vector instructions.
    if (!keeps && arithmetic.order == ScaleOrder())
      return for_patch<kSide>([&](int i, int j) { empty({}, i, j); });
#endif
    for_patch<kSide>([&](int i, int j) {
      const float ratio = keeps ? x_scales[0][i] * w_scales[0][j] / (x_scales[1][i] * w_scales[1][j]) : 0;
      if (!can_rescale(patch.accumulator[i][j], ratio)) return empty(arithmetic.order, i, j);
      patch.accumulator[i][j] *= ratio;
    });
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE float block_scale(const ScaledMatrix& operand, int64_t row,
                                                       int64_t k) const {
    return factors.block_scaled() && row < operand.values.rows ? operand.scale_at(row, k) : 1;
  }
};

// What a backend runs in a ModelProduct's place where the scales go into the tensor core.
struct InCoreProduct : ModelProduct {
  template <int kRows>
  FP8BENCH_HOST_DEVICE void stage(Stage<kRows>& panel, int row, int k, float value, float scale,
                                  float least_normal) const {
    const bool widened = arithmetic.core.instruction == Instruction::bf16;
    const float scaled = widened ? round_to(Element::bf16, value * scale) : value * scale;
    const float unit =
        widened ? larger(binade_of(scaled), 0x1p-126F) : larger(binade_of(value), least_normal) * scale;
    panel.values.at[k][row] = scaled;
    panel.units.at[k][row] = scaled != 0 && std::isfinite(scaled) ? unit : 0;
  }

  template <int kSide, int kRows>
  FP8BENCH_HOST_DEVICE void advance(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                    const Corner& corner, int64_t k) const {
    FP8BENCH_UNROLL(1)
    for (int first = 0; first < kStretch; first += arithmetic.core.products_per_step)
      scaled_core_step(arithmetic.core, x, w, corner.tile_row, corner.tile_column, first, patch.accumulator);
    if (!ends_run_after(k)) return;
    for_patch<kSide>([&](int i, int j) {
      patch.total[i][j] += patch.accumulator[i][j];
      patch.accumulator[i][j] = 0;
    });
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
                                         float /*least_normal*/) {
    panel.at[k][row] = static_cast<double>(value) * scale;
  }

  template <int kSide, int kRows>
  FP8BENCH_HOST_DEVICE void advance(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                    const Corner& corner, int64_t /*k*/) const {
    spreads == nullptr ? add<false>(patch, x, w, corner) : add<true>(patch, x, w, corner);
  }

  template <bool kWithSizes, int kSide, int kRows>
  static FP8BENCH_HOST_DEVICE void add(Patch<kSide>& patch, const Stage<kRows>& x, const Stage<kRows>& w,
                                       const Corner& corner) {
    // The host's larger patch lies in memory, so each visit adds several terms.
    constexpr int kTerms = kSide <= 4 ? 1 : 4;
    FP8BENCH_UNROLL(1)
    for (int first = 0; first < kStretch; first += kTerms) {
      for_patch<kSide>([&](int i, int j) {
#ifndef __CUDACC__
#pragma GCC unroll 8
#endif
        for (int k = 0; k < kTerms; ++k) {
          const double term = x.at[first + k][corner.tile_row + i] * w.at[first + k][corner.tile_column + j];
          patch.sum[i][j] += term;
          if constexpr (kWithSizes) {
            patch.squares[i][j] += term * term;
            patch.magnitude[i][j] += fabs(term);
          }
        }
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
      const float addend = factors.addend(corner.row + i, corner.column + j);
      sums[index] = (copy.sum[i][j] + addend) * factors.out_factor;
      if (spreads == nullptr) continue;
      const double most = largest_of(Element::fp32);
      spreads[index] = static_cast<float>(smaller(most, sqrt(copy.squares[i][j]) * factors.out_factor));
      magnitudes[index] =
          static_cast<float>(smaller(most, (copy.magnitude[i][j] + fabsf(addend)) * factors.out_factor));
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

  // Stages every `step`th part from `first`. Rows that no patch inside the window reads are left out.
  FP8BENCH_HOST_DEVICE void stage(const Product& product, Stage& x, Stage& w, int64_t k, int first,
                                  int step) const {
    const Window& window = product.window;
    stage_rows(product, x, product.factors.x, top_, window.top + window.rows - top_, k, first, step);
    stage_rows(product, w, product.factors.w, left_, window.left + window.columns - left_, k, first, step);
  }

 private:
  static FP8BENCH_HOST_DEVICE void stage_rows(const Product& product, Stage& panel,
                                              const ScaledMatrix& operand, int64_t first_row,
                                              int64_t rows_left, int64_t k, int first, int step) {
    const Matrix values = operand.values;
    const float least = power_of_two(encoding_of(values.type).min_exponent);
    const int rows = static_cast<int>(round_up(smaller(rows_left, int64_t{kRows}), kSide));
#ifndef __CUDA_ARCH__
    // The host decodes a patch's rows first, so that it can stage them side by side, as vectors.
    for (int top = first; top < rows; top += step * kSide) {
      float stretch[kStretch][kSide] = {}, scales[kSide] = {};
      const int length = static_cast<int>(smaller<int64_t>(values.columns - k, kStretch));
      for (int i = 0; i < kSide && first_row + top + i < values.rows; ++i) {
        scales[i] = operand.scale_at(first_row + top + i, k);  // a stretch lies within one scale's group
        values.for_values(first_row + top + i, k, length,
                          [&](int at, float value) { stretch[at][i] = value; });
      }
      for (int at = 0; at < kStretch; ++at) {
        if (at == length) std::fill_n(scales, kSide, 0);
        for (int i = 0; i < kSide; ++i) product.stage(panel, top + i, at, stretch[at][i], scales[i], least);
      }
    }
#else
    FP8BENCH_UNROLL(1)
    for (int index = first; index < rows * kStretch; index += step) {
      const int row = index / kStretch, at = index % kStretch;
      const bool exists = contains(values, first_row + row, k + at);
      product.stage(panel, row, at, exists ? values.at(first_row + row, k + at) : 0,
                    exists ? operand.scale_at(first_row + row, k) : 0, least);
    }
#endif
  }

  int64_t top_;
  int64_t left_;
};

}  // namespace fp8bench
