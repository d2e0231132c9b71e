#include "numerics/judge/expectations.hpp"

#include <algorithm>
#include <numeric>

#include "base/os/parallel.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/backend/operands.hpp"

namespace fp8bench {
namespace {

// For each element: the exact product with its spread and magnitude, and the unquantized product.
constexpr int64_t kExactBytes = 2 * sizeof(double) + 2 * sizeof(float);
constexpr int64_t kModelBytes = sizeof(float);
constexpr int64_t kLeastModels = 2;

std::vector<Window> cut_into_windows(const Extent& extent, int64_t most_elements) {
  const int64_t columns = std::min(extent.columns, most_elements);
  int64_t rows = std::min(extent.rows, most_elements / columns);
  if (rows < extent.rows && rows > kDiagnosisTile) rows -= rows % kDiagnosisTile;
  std::vector<Window> windows;
  for (int64_t top = 0; top < extent.rows; top += rows) {
    for (int64_t left = 0; left < extent.columns; left += columns) {
      windows.push_back(
          {top, left, std::min(rows, extent.rows - top), std::min(columns, extent.columns - left)});
    }
  }
  return windows;
}

// The sum of the squares of all products, which needs only each column's sum of squares. On the host.
double all_spread_squares(const Factors& factors) {
  const auto column_squares = [](const ScaledMatrix& operand) {
    std::vector<double> sums(operand.values.columns);
    for (int64_t row = 0; row < operand.values.rows; ++row) {
      for (int64_t k = 0; k < operand.values.columns; ++k)
        sums[k] += operand.exact(row, k) * operand.exact(row, k);
    }
    return sums;
  };
  const std::vector<double> of_x = column_squares(factors.x), of_w = column_squares(factors.w);
  return std::inner_product(of_x.begin(), of_x.end(), of_w.begin(), 0.0) * factors.out_factor *
         factors.out_factor;
}

template <class Number>
Number* numbers(const Memory& memory) {
  return static_cast<Number*>(memory.get());
}

}  // namespace

Factors factors_of(const GemmInputs& inputs) {
  return {inputs.x, inputs.w, inputs.bias.value_or(Matrix{}), inputs.c.value_or(Matrix{}), inputs.out_factor};
}

Expectations::Expectations(Backend& backend, const GemmInputs& inputs)
    : backend_(&backend), inputs_(inputs), factors_(factors_of(inputs)) {}

Facts Expectations::compare(const GemmResults& results, const GemmComparison& comparison,
                            const TileMarks& tiles) {
  // The sizes of each element's terms cost the host twice as much as their sum, and only a bound needs them.
  constexpr double kManyProducts = 0x1p28;
  const double products =
      static_cast<double>(extent().rows * extent().columns) * static_cast<double>(factors_.k());
  const bool needs_sizes = comparison.test == GemmComparison::Test::near ||
                           comparison.found == Version::model || backend_ != &host_backend() ||
                           products < kManyProducts;
  const auto survey = [&](bool with_sizes) {
    Facts facts;
    for (const Window& window : windows()) {
      move_to(window);
      compute_exact(with_sizes);
      facts.merge(backend_->run({GemmSurvey{planes(comparison), results, comparison, tiles}}));
    }
    return facts;
  };
  Facts facts = survey(needs_sizes);
  if (needs_sizes || spreads_) return facts;
  if (facts.non_finite > 0) return survey(true);
  if (!spread_squares_) spread_squares_ = all_spread_squares(factors_);
  facts.spread_squares = *spread_squares_;
  return facts;
}

void Expectations::write_model(const Arithmetic& arithmetic, const Matrix& to) {
  // The exact product is slow where fp64 is, and here it would only place NaN and infinity.
  const auto finite = [&](const ScaledMatrix& operand) {
    return backend_->run({RoundTripSurvey{operand}}).non_finite == 0;
  };
  const bool needs_exact = !finite(factors_.x) || !finite(factors_.w);
  for (const Window& window : windows()) {
    move_to(window);
    if (needs_exact) compute_exact(false);
    const Expected expected = planes({.expected = Version::model, .arithmetic = arithmetic});
    backend_->run({ModelOutputJob{expected, arithmetic, to}});
  }
}

void Expectations::compute_ahead(const std::vector<Arithmetic>& arithmetics) {
  if (windows().size() != 1) return;
  move_to(windows_.front());
  const std::size_t first = models_.size();
  for (const Arithmetic& each : arithmetics) {
    const Arithmetic summation = summation_of(each);
    const auto is_it = [&](const auto& model) { return model.first == summation; };
    if (models_.size() < most_models_ && std::none_of(models_.begin(), models_.end(), is_it))
      models_.emplace_back(summation, backend_->allocate(window_.size() * sizeof(float)));
    factors_for(summation);  // before the threads ask for them
  }
  const auto count = static_cast<int64_t>(models_.size() - first);
  in_parallel(count, static_cast<double>(count * window_.size() * factors_.k()), [&](int64_t index) {
    const auto& [summation, totals] = models_[first + index];
    backend_->run({ModelProduct{factors_for(summation), window_, summation, numbers<float>(totals)}});
  });
}

Arithmetic Expectations::summation_of(Arithmetic arithmetic) const {
  if (!factors_.block_scaled()) arithmetic.order = {};
  arithmetic.late_bias = false;
  return arithmetic;
}

// Planned at the first use, when the caller's own buffers are likely to be in place.
const std::vector<Window>& Expectations::windows() {
  const int64_t elements = extent().rows * extent().columns;
  if (!windows_.empty() || elements == 0) return windows_;
  const auto budget = static_cast<int64_t>(backend_->cache_bytes());
  const int64_t fitting = budget / (kExactBytes + kLeastModels * kModelBytes);
  const bool fits = elements <= fitting;
  // Windows are not reused, so they need only be large enough to keep a GPU busy.
  windows_ = cut_into_windows(extent(), fits ? elements : std::max<int64_t>(fitting / 8, 1));
  most_models_ = fits ? (budget / elements - kExactBytes) / kModelBytes : kLeastModels;
  return windows_;
}

void Expectations::move_to(const Window& window) {
  if (window == window_) return;
  for (Memory* plane : {&exact_, &spreads_, &magnitudes_, &input_}) plane->reset();
  models_.clear();
  window_ = window;
}

void Expectations::compute_exact(bool with_sizes) {
  if (with_sizes ? spreads_ : exact_) return;
  exact_.reset();
  if (with_sizes) {
    spreads_ = backend_->allocate(window_.size() * sizeof(float));
    magnitudes_ = backend_->allocate(window_.size() * sizeof(float));
  }
  exact_ = backend_->allocate(window_.size() * sizeof(double));
  backend_->run({ExactProduct{factors_, window_, numbers<double>(exact_), numbers<float>(spreads_),
                              numbers<float>(magnitudes_)}});
}

Expected Expectations::planes(const GemmComparison& comparison) {
  return {factors_,
          window_,
          numbers<double>(exact_),
          numbers<float>(spreads_),
          numbers<float>(magnitudes_),
          comparison.needs(Version::input) ? input_product() : nullptr,
          comparison.needs(Version::model) ? model_totals(summation_of(comparison.arithmetic)) : nullptr};
}

const Factors& Expectations::factors_for(const Arithmetic& arithmetic) {
  if (arithmetic.mx_scales != MxScales::folded) return factors_;
  if (folded_) return *folded_;
  folded_ = factors_;
  for (ScaledMatrix* operand : {&folded_->x, &folded_->w}) {
    const Matrix& from = operand->values;
    const OwnedMatrix values = allocate_matrix(*backend_, from.type, from.rows, from.columns);
    const OwnedMatrix scales = allocate_matrix(*backend_, Element::fp32, from.rows, 1);
    const ScaledMatrix to{values.view, scales.view, kPerRow};
    fold(*backend_, *operand, to);
    *operand = to;
    folded_memory_.insert(folded_memory_.end(), {values.memory, scales.memory});
  }
  return *folded_;
}

const float* Expectations::model_totals(const Arithmetic& arithmetic) {
  const auto kept = std::find_if(models_.begin(), models_.end(),
                                 [&](const auto& model) { return model.first == arithmetic; });
  if (kept != models_.end()) {
    std::rotate(kept, kept + 1, models_.end());
  } else {
    if (models_.size() >= most_models_) models_.erase(models_.begin());
    const Memory totals = backend_->allocate(window_.size() * sizeof(float));
    backend_->run({ModelProduct{factors_for(arithmetic), window_, arithmetic, numbers<float>(totals)}});
    models_.emplace_back(arithmetic, totals);
  }
  return numbers<float>(models_.back().second);
}

const double* Expectations::input_product() {
  if (!input_) {
    Factors wide = factors_;
    if (inputs_.wide_x) wide.x = ScaledMatrix{*inputs_.wide_x};
    if (inputs_.wide_w) wide.w = ScaledMatrix{*inputs_.wide_w};
    input_ = backend_->allocate(window_.size() * sizeof(double));
    backend_->run({ExactProduct{wide, window_, numbers<double>(input_)}});
  }
  return numbers<double>(input_);
}

GemmSample::GemmSample(Backend& backend, const GemmInputs& inputs, const Lattice& rows,
                       const Lattice& columns)
    : backend_(&backend),
      rows_(rows),
      columns_(columns),
      expectations_(host_backend(), copy_inputs(inputs)) {}

void GemmSample::observe(const GemmResults& whole) {
  result_ = pick(*backend_, whole.result, rows_, columns_);
  results_ = {.result = result_.view, .poisoned = whole.poisoned};
}

GemmInputs GemmSample::copy_inputs(const GemmInputs& inputs) {
  GemmInputs copy{copy_rows(inputs.x, rows_), copy_rows(inputs.w, columns_)};
  copy.out_factor = inputs.out_factor;
  if (inputs.bias) copy.bias = keep(pick(*backend_, *inputs.bias, Lattice::only(0), columns_));
  if (inputs.c) copy.c = keep(pick(*backend_, *inputs.c, rows_, columns_));
  if (inputs.wide_x) copy.wide_x = copy_rows({*inputs.wide_x}, rows_).values;
  if (inputs.wide_w) copy.wide_w = copy_rows({*inputs.wide_w}, columns_).values;
  return copy;
}

// Each row gets scales of its own.
ScaledMatrix GemmSample::copy_rows(const ScaledMatrix& operand, const Lattice& rows) {
  ScaledMatrix copy{keep(pick(*backend_, operand.values, rows, Lattice::over(operand.values.columns)))};
  if (operand.scales.data == nullptr) return copy;
  copy.scales = keep(pick(*backend_, operand.scales, rows, Lattice::over(operand.scales.columns),
                          {operand.scaling.rows, 1}));
  copy.scaling = {1, operand.scaling.columns};
  return copy;
}

Matrix GemmSample::keep(const OwnedMatrix& matrix) {
  operands_.push_back(matrix.memory);
  return matrix.view;
}

}  // namespace fp8bench
