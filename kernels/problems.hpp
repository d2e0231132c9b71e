// What a kernel is asked to compute (a problem: plain data), and on which memory (its buffers).
#pragma once

#include <cstdint>

#include "kernels/operand.hpp"

namespace fp8bench {

// The stretch of K that one stage of a GEMM kernel holds. It is also the bytes in a row of a tile in shared
// memory.
inline constexpr int kTileK = 128;
static_assert(kTileK == kPromotionLength, "the main loops promote once for each stage");

// An FP8 matrix and its wide form. Quantizing goes one way and dequantizing the other.
struct QuantizeProblem {
  Operand fp8;
  int64_t wide_stride = 0;  // in all else, the wide matrix lies like the FP8 one
  WideType wide = WideType::bf16;
  ScaleFormat scale_format = ScaleFormat::fp32;
  Recipe recipe = Recipe::standard;
  bool static_scale = false;  // per tensor only: the scale is read and used as it is, not written
  bool records_amax = false;  // with a static scale only: the input's largest magnitude is written too

  [[nodiscard]] constexpr Fp8Format format() const { return fp8_format_of(fp8.type); }
  [[nodiscard]] constexpr WideType scale_type() const { return wide_type_of(fp8.scale_type); }
  [[nodiscard]] constexpr Operand wide_operand() const {
    return {.type = element_of(wide),
            .rows = fp8.rows,
            .columns = fp8.columns,
            .strides = {wide_stride, 1, fp8.rows * wide_stride},
            .aligned = fp8.aligned,
            .batches = fp8.batches};
  }
};

struct QuantizeBuffers {
  void* wide = nullptr;
  std::uint8_t* fp8 = nullptr;
  void* scales = nullptr;
  void* workspace = nullptr;  // the variant's workspace_bytes, zeroed once before the first launch
  float* amax = nullptr;
};

// out[M,N] = x[M,K] * w[N,K]^T + bias[N] + c[M,N], for each batch. Our kernels take FP8 operands whose scales
// are per tensor or row, or per group on x and per group or block on w, or else MXFP8's. Libraries also take
// 16-bit ones. An FP8 output has one scale, which is given, and it saturates.
struct Product {
  Operand x;
  Operand w;
  Operand out{Element::bf16};
  Accumulate accumulate = Accumulate::precise;
  bool bias = false;
  bool batch_invariant = false;  // a row's bits must not depend on M
  bool adds = false;             // it has a `c`

  [[nodiscard]] constexpr int64_t m() const { return x.rows; }
  [[nodiscard]] constexpr int64_t n() const { return w.rows; }
  [[nodiscard]] constexpr int64_t k() const { return x.columns; }
  [[nodiscard]] constexpr int64_t k_bytes() const { return k() * bytes_of(w.type); }
  [[nodiscard]] constexpr int64_t k_blocks() const { return ceil_div(k_bytes(), kTileK); }
  [[nodiscard]] constexpr bool is_fp8() const { return !is_wide(x.type); }
  [[nodiscard]] constexpr bool block_scaled() const { return w.scaling.varies_by_column(); }
  [[nodiscard]] constexpr bool is_mx() const { return x.is_mx() && w.is_mx(); }
  [[nodiscard]] constexpr int e5m2_operands() const {
    return (x.type == Element::e5m2 ? 1 : 0) + (w.type == Element::e5m2 ? 1 : 0);
  }
  [[nodiscard]] constexpr bool aligned() const { return x.aligned && w.aligned && out.aligned; }
  [[nodiscard]] constexpr bool has_fp8_output() const { return !is_wide(out.type); }
  // What only a dense GEMM can have: groups on w, a `c`, or an FP8 output.
  [[nodiscard]] constexpr bool is_for_training() const {
    return w.scaling == kPerGroup || adds || has_fp8_output();
  }
  // Of an output that is not FP8.
  [[nodiscard]] constexpr WideType out_type() const { return wide_type_of(out.type); }
  // An fp32 or FP8 output takes a bf16 bias, as in cuBLASLt.
  [[nodiscard]] constexpr WideType bias_type() const {
    return out.type == Element::fp16 ? WideType::fp16 : WideType::bf16;
  }
};

constexpr Operand bias_of(const Product& product) {
  return operand_of(element_of(product.bias_type()), product.w.batches, product.n());
}

// It lies like the output, and has its type. Beside an FP8 output it is bf16.
constexpr Operand c_of(const Product& product) {
  Operand c = product.out;
  if (product.has_fp8_output()) c.type = Element::bf16;
  return c;
}

// Lays scales that change along K as cuBLASLt and our Hopper kernels both want them: groups by columns and
// blocks by rows, each padded to a multiple of four. MXFP8's lie by rows.
constexpr Operand as_factor(Operand operand) {
  if (!operand.scaling.varies_by_column()) return operand;
  const Extent grid = operand.grid();
  operand.scale_strides = operand.scaling.is_group() && !operand.is_mx()
                              ? Strides{1, round_up(grid.rows, 4)}
                              : Strides{round_up(grid.columns, 4), 1};
  return operand;
}

// The product of these operands as they lie, with `padding` unused elements after each row of the output.
constexpr Product product_of(const Operand& x, const Operand& w, WideType out_type, int64_t padding = 0) {
  Operand out = batched(operand_of(element_of(out_type), x.rows, w.rows, {}, padding), x.batches);
  out.aligned = x.aligned;
  return {x, w, out};
}

// Lets a hardware test trace each output tile to the SM that computed it.
struct GemmProbe {
  std::uint16_t* tile_sm = nullptr;  // if set, receives an SM id per tile, row-major over the variant's tiles
  int rotation = 0;                  // shifts which block takes which tile; the result does not change
  int faulty_sm = -1;                // this SM flips one bit in each tile that it writes
};

// Scale and bias pointers are multiples of 16 bytes. MXFP8's scales are bytes, which are read four at a time.
struct GemmBuffers {
  const std::uint8_t* x = nullptr;
  const std::uint8_t* w = nullptr;
  const float* x_scales = nullptr;
  const float* w_scales = nullptr;
  const void* bias = nullptr;
  void* out = nullptr;
  GemmProbe probe;
  const void* c = nullptr;  // it may be `out` itself
  const float* out_scale = nullptr;
};

}  // namespace fp8bench
