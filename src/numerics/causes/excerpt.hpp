// A few hundred outputs of a wrong GEMM with all that they depend on, on the host, where a fault can be
// replayed in milliseconds.
#pragma once

#include <optional>
#include <vector>

#include "numerics/backend/product_jobs.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {

// One number for each output of a SmallGemm, in row-major order.
using Outputs = std::vector<double>;

struct ScaledRows {
  Matrix values;
  std::vector<float> scales;  // for each row, one for each of SmallGemm::scale_blocks
};

// The excerpt's product, or the one that a fault makes of it. A fault may leave out the last rows.
struct SmallGemm {
  ScaledRows x;
  ScaledRows w;
  std::optional<Matrix> bias;
  std::optional<Matrix> c;
  bool block_scaled = false;
  int64_t scale_blocks = 1;
  int64_t block_length = kScaleBlock;  // of K, which a scale covers and `precise` sums at once

  [[nodiscard]] Window window() const { return {0, 0, x.values.rows, w.values.rows}; }
  [[nodiscard]] int64_t k() const { return x.values.columns; }
  [[nodiscard]] float addend(int64_t row, int64_t column) const {
    return (bias ? bias->at(0, column) : 0) + (c ? c->at(row, column) : 0);
  }
  [[nodiscard]] float scale(const ScaledRows& operand, int64_t row, int64_t at_k) const {
    return operand.scales[row * scale_blocks + (block_scaled ? at_k / block_length : 0)];
  }

  [[nodiscard]] bool has_formats_of(const SmallGemm& other) const {
    return x.values.type == other.x.values.type && w.values.type == other.w.values.type;
  }

  // They last as long as this does.
  [[nodiscard]] GemmInputs inputs() const;
  // The unscaled sums of each `length` of K: by a tensor core, or else exact.
  [[nodiscard]] std::vector<Outputs> parts(int64_t length, const std::optional<TensorCore>& core = {},
                                           int64_t from_k = 0) const;
};

// What a fault may need of an operand beyond its ScaledRows.
struct WholeOperand {
  std::vector<int64_t> indices;   // of the excerpt's rows, rising
  ScaleGrid scales;               // all of them, strided as the kernel had them
  int64_t overrun = 0;            // how many values after the end of K the rows hold
  int64_t rows_with_overrun = 0;  // the last rows end with their buffer
};

// Which rows and columns of a result to take. They may repeat, in any order.
struct Places {
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;

  // About `outputs` of them, evenly spread over a window.
  static Places over(const Window& window, int64_t outputs, int64_t longest_side);
};

class GemmExcerpt {
 public:
  // An output, and the sizes that errors are measured in.
  struct Output {
    double found = 0;
    double exact = 0;
    double spread = 0;
    double magnitude = 0;
    double weight = 0;  // of its error; 0 where it is not finite

    [[nodiscard]] double error() const { return weight > 0 ? (found - exact) * weight : 0; }
  };

  // `fast_splits` are those to have among the right results.
  GemmExcerpt(Backend& backend, const GemmInputs& whole, const Matrix& out, const Claim& claim,
              const Places& places, const std::vector<int>& fast_splits);

  [[nodiscard]] const Claim& claim() const { return claim_; }
  [[nodiscard]] TensorCore core() const { return claim_.core; }
  [[nodiscard]] const SmallGemm& gemm() const { return gemm_; }
  [[nodiscard]] const WholeOperand& x() const { return x_; }
  [[nodiscard]] const WholeOperand& w() const { return w_; }
  [[nodiscard]] const Matrix& found() const { return found_; }
  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }
  // What right kernels give before they round: the exact product and the usual models, the claimed one first.
  [[nodiscard]] const std::vector<Outputs>& right_results() const { return right_results_; }
  // Exact, and unscaled.
  [[nodiscard]] const std::vector<Outputs>& block_sums() const { return block_sums_; }
  // Of the same bytes as gemm()'s, with any formats, scales, addends and length of K.
  [[nodiscard]] Outputs exact_product(const SmallGemm& other) const;

 private:
  ScaledRows take(Backend& backend, const ScaledMatrix& operand, std::vector<int64_t> indices,
                  WholeOperand& whole);
  Matrix take_columns(Backend& backend, const Matrix& from, const std::vector<int64_t>& rows);
  void measure();
  void predict(const std::vector<int>& fast_splits);

  Claim claim_;
  SmallGemm gemm_;
  WholeOperand x_;
  WholeOperand w_;
  Matrix found_;
  std::vector<Memory> memory_;
  std::vector<Output> outputs_;
  std::vector<Outputs> right_results_;
  std::vector<Outputs> block_sums_;
};

}  // namespace fp8bench
