#include "formats/weights/token_errors.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/os/parallel.hpp"
#include "formats/weights/case_data.hpp"
#include "numerics/model/slices.hpp"
#include "numerics/sample/host_operand.hpp"
#include "numerics/sample/lines.hpp"

namespace fp8bench {
namespace {

constexpr int64_t kMostTokens = 512;
constexpr int64_t kLeastChannels = 256;  // they give one token's error to about 6%
constexpr int64_t kMostProducts = int64_t{1} << 28;

// Tokens, before and after quantizing.
struct BothWays {
  std::vector<Line> wide;
  std::vector<Line> quantized;
};

ScaledMatrix unquantized(const HostOperand& operand) {
  return operand.wide ? ScaledMatrix{*operand.wide} : operand.quantized;
}

void add_lines(const ScaledMatrix& matrix, std::vector<Line>& lines) {
  for (int64_t row = 0; row < matrix.values.rows; ++row)
    read_line(matrix, row, lines.emplace_back(line_for(matrix.values)));
}

BothWays quantized_tokens(const Case& spec, const Matrix& x, const RowSample& sample, int64_t batch) {
  const QuantizeProblem problem = x_problem(spec);
  if (!problem.fp8.scaling.is_tensor() || problem.static_scale) batch = x.rows;
  batch = std::max<int64_t>(std::min(batch, x.rows), 1);
  BothWays tokens;
  while (std::ssize(tokens.wide) < sample.count) {
    const int64_t first = sample.row(std::ssize(tokens.wide)) / batch * batch;
    RowSample part;
    for (int64_t at = std::ssize(tokens.wide); at < sample.count && sample.row(at) < first + batch; ++at)
      part.rows.push_back(sample.row(at) - first);
    part.count = std::ssize(part.rows);
    const ScaledMatrix pass{rows_of(x, first, std::min(batch, x.rows - first))};
    const HostOperand operand = host_operand(spec, Input::x, problem, pass, part);
    add_lines(unquantized(operand), tokens.wide);
    add_lines(operand.quantized, tokens.quantized);
  }
  return tokens;
}

struct Squares {
  double error = 0;
  double output = 0;
};

// Of each token in each way of quantizing them, one way after the other. The parts depend on the size alone,
// so sums do not change with the number of cores.
std::vector<Squares> output_squares(const BothWays& tokens, const HostOperand& w, const RowSample& channels) {
  constexpr int64_t kMostParts = 64;
  constexpr auto kHeld = static_cast<int64_t>(LineBundle::kLines);
  const std::size_t count = tokens.quantized.size();
  const int64_t parts = std::min(kMostParts, ceil_div(channels.count, kHeld));
  std::vector<std::vector<Squares>> sums(parts, std::vector<Squares>(count));
  const double work = static_cast<double>(count) * static_cast<double>(w.quantized.values.size());
  in_parallel(parts, work, [&](int64_t part) {
    for (int64_t first = part * kHeld; first < channels.count; first += parts * kHeld) {
      const auto exact = LineBundle(unquantized(w), first).products(tokens.wide);
      const auto found = LineBundle(w.quantized, first).products(tokens.quantized);
      for (std::size_t token = 0; token < count; ++token) {
        const LineBundle::Figures& outputs = exact[token % exact.size()];
        for (int64_t at = 0; at < std::min(kHeld, channels.count - first); ++at) {
          const double output = outputs[at];
          const double error = found[token][at] - output;
          sums[part][token].error += channels.weight(first + at) * error * error;
          sums[part][token].output += channels.weight(first + at) * output * output;
        }
      }
    }
  });
  std::vector<Squares> whole(count);
  for (const std::vector<Squares>& part : sums) {
    for (std::size_t token = 0; token < count; ++token) {
      whole[token].error += part[token].error;
      whole[token].output += part[token].output;
    }
  }
  return whole;
}

TokenErrors errors_of(std::span<const Squares> tokens, bool sampled) {
  TokenErrors errors{.sampled = sampled};
  for (const auto& [error, output] : tokens) {
    if (!std::isfinite(error + output)) {
      errors.sorted.push_back(std::numeric_limits<double>::infinity());
    } else if (output > 0) {
      errors.sorted.push_back(std::sqrt(error / output));
    }
  }
  if (errors.sorted.empty()) errors.sorted.push_back(0);
  std::sort(errors.sorted.begin(), errors.sorted.end());
  return errors;
}

RowSample choose_channels(const Case& spec, const Matrix& x, const RowSample& tokens,
                          const std::optional<ScaledMatrix>& w) {
  const int64_t count =
      std::max(kLeastChannels, w ? kMostProducts / std::max<int64_t>(tokens.count * spec.k, 1) : 0);
  if (!spec.sample || count >= spec.n) return {spec.n};
  if (!w) return {count};
  const OwnedMatrix taken = gather_rows(x, tokens, x.type);
  return sample_by_share(
      row_shares(*w, ScaledMatrix{taken.view}, element_of(spec.dtype), /*others_alike=*/true), count);
}

}  // namespace

std::vector<TokenErrors> token_errors(const Case& spec, const std::vector<int64_t>& batches) {
  CaseData data(spec, /*as_layer=*/true);
  const Case layer = data.with_input_scale();
  const RealValues real = data.real_values();
  const int64_t all_tokens = real.x ? std::min(spec.m, real.x->rows) : spec.m;
  const int64_t count = spec.sample ? std::min(all_tokens, kMostTokens) : all_tokens;
  OwnedMatrix x{{}, rows_of(real.x.value_or(Matrix{}), 0, all_tokens)};
  if (!real.x) {
    x = allocate_matrix(host_backend(), element_of(spec.dtype), count, spec.k);
    generate(host_backend(), data_source(spec, Input::x, x_problem(spec)), x.view);
  }
  const RowSample tokens = sample_evenly(x.view.rows, count);
  const RowSample channels = choose_channels(spec, x.view, tokens, real.any_w());
  QuantizeProblem of_w = w_problem(spec);
  of_w.static_scale = false;  // a static scale is the input's alone
  const HostOperand w = host_operand(layer, Input::w, of_w, real.any_w(), channels);

  BothWays lines;
  for (const int64_t batch : batches) {
    BothWays of_batch = quantized_tokens(layer, x.view, tokens, batch);
    lines.wide = std::move(of_batch.wide);
    std::ranges::move(of_batch.quantized, std::back_inserter(lines.quantized));
  }
  const std::vector<Squares> squares = output_squares(lines, w, channels);
  std::vector<TokenErrors> errors;
  for (std::size_t batch = 0; batch < batches.size(); ++batch) {
    errors.push_back(errors_of(std::span(squares).subspan(batch * lines.wide.size(), lines.wide.size()),
                               count < all_tokens || channels.count < spec.n));
  }
  return errors;
}

}  // namespace fp8bench
