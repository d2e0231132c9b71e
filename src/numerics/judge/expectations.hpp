// What a GEMM should give: computed on demand, and kept as far as memory allows.
#pragma once

#include <utility>
#include <vector>

#include "numerics/backend/gemm_survey.hpp"
#include "numerics/judge/gemm_judge.hpp"

namespace fp8bench {

Factors factors_of(const GemmInputs& inputs);

// An output too large to keep is taken one window at a time, and computed again for each comparison.
class Expectations {
 public:
  Expectations(Backend& backend, const GemmInputs& inputs);

  Facts compare(const GemmResults& results, const GemmComparison& comparison, const TileMarks& tiles = {});
  void write_model(const Arithmetic& arithmetic, const Matrix& to);
  // For a sample on the host, each of whose products is too small to share among cores: computes these at
  // once.
  void compute_ahead(const std::vector<Arithmetic>& arithmetics);
  // Frees the product of the unquantized operands, which most cases need only once.
  void drop_input_product() { input_.reset(); }

  // Arithmetics with equal results here share their costly part.
  [[nodiscard]] Arithmetic summation_of(Arithmetic arithmetic) const;

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const GemmInputs& inputs() const { return inputs_; }
  [[nodiscard]] const Factors& factors() const { return factors_; }
  [[nodiscard]] Extent extent() const { return {inputs_.x.values.rows, inputs_.w.values.rows}; }

 private:
  const std::vector<Window>& windows();
  void move_to(const Window& window);
  void compute_exact(bool with_sizes);
  Expected planes(const GemmComparison& comparison);
  const Factors& factors_for(const Arithmetic& arithmetic);
  const float* model_totals(const Arithmetic& arithmetic);
  const double* input_product();

  Backend* backend_;
  GemmInputs inputs_;
  Factors factors_;
  std::optional<Factors> folded_;
  std::vector<Memory> folded_memory_;
  std::vector<Window> windows_;
  std::size_t most_models_ = 0;
  std::optional<double> spread_squares_;  // of the whole output

  Window window_;  // that the planes below hold
  Memory exact_;
  Memory spreads_;
  Memory magnitudes_;
  Memory input_;
  std::vector<std::pair<Arithmetic, Memory>> models_;  // the most recently used last
};

// The GEMM of some rows of x with some rows of w, copied to the host.
class GemmSample {
 public:
  GemmSample(Backend& backend, const GemmInputs& inputs, const Lattice& rows, const Lattice& columns);

  // Takes the sample's elements of a result, for compare().
  void observe(const GemmResults& whole);
  Facts compare(const GemmComparison& comparison) { return expectations_.compare(results_, comparison); }
  [[nodiscard]] const Matrix& result() const { return results_.result; }
  Expectations& expectations() { return expectations_; }

 private:
  GemmInputs copy_inputs(const GemmInputs& inputs);
  ScaledMatrix copy_rows(const ScaledMatrix& operand, const Lattice& rows);
  Matrix keep(const OwnedMatrix& matrix);

  Backend* backend_;
  Lattice rows_;
  Lattice columns_;
  std::vector<Memory> operands_;
  Expectations expectations_;
  OwnedMatrix result_;
  GemmResults results_;
};

}  // namespace fp8bench
