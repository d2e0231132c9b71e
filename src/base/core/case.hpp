// One fully resolved point of a sweep, and the method by which a sweep is timed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/fused/problem.hpp"
#include "kernels/grouped/problem.hpp"

namespace fp8bench {

// A config's word for a Scaling. `group` is 1 x group_size, and `block` is 128 x 128. MXFP8's scales are E8M0
// bytes, for 1 x 32 in `mx` and 32 x 32 in `mx_block`.
enum class Granularity : std::uint8_t { tensor, row, column, group, block, mx, mx_block };
constexpr bool is_mx(Granularity granularity) { return granularity >= Granularity::mx; }

Scaling scaling_of(Granularity granularity, int group_size = kScaleBlock);
Granularity granularity_of(const Scaling& scaling, Element scale_type = Element::fp32);
inline Granularity granularity_of(const Operand& operand) {
  return granularity_of(operand.scaling, operand.scale_type);
}

// Such scales apply after the sum over K, so either GEMM operand may have either kind.
constexpr bool pairs_freely(Granularity granularity) {
  return granularity == Granularity::tensor || granularity == Granularity::row;
}

// `hazards` repeats values that have broken other quantizers: zero and tiny rows, ties, NaN, overflow.
// `signs` is no config's choice: it is what a doubtful kernel is tried on, as its sums are exact in any
// order.
enum class Data : std::uint8_t {
  normal,
  uniform,
  integers,
  outliers,
  representable,
  zeros,
  ones,
  hazards,
  signs
};
// `calibrated` is a config's "static"; `given` is a number.
enum class ScaleSource : std::uint8_t { dynamic, calibrated, given };
enum class Against : std::uint8_t { dequantized, input, cublaslt };

// Which copies a quantizer writes: the one that lies as its input does, that of the transpose, or both.
enum class Transpose : std::uint8_t { none, only, both };

// How tokens pick their experts.
enum class Routing : std::uint8_t { uniform, balanced, skewed };

struct ScaleChoice {
  ScaleSource source = ScaleSource::dynamic;
  float value = 1.0F;  // where the source is `given`
};

struct Tolerance {
  std::optional<double> relative;  // on the whole result
  std::optional<double> atol;      // on each element, with rtol
  std::optional<double> rtol;
  Against against = Against::dequantized;
  bool alone = false;  // no match is asked for, so this must also find a NaN or an infinity that is not due

  [[nodiscard]] bool has_limit() const { return relative || atol || rtol; }

  friend bool operator==(const Tolerance&, const Tolerance&) = default;
};

// The linear layer of a model that a case's N and K come from.
struct Layer {
  std::string model;
  std::string name;
  int tp = 1;
  int64_t tokens = 0;  // of the forward pass; an expert's M is its mean share of them
  int64_t count = 0;   // such GEMMs in one forward pass on one GPU
  bool expert = false;
};

// How a checkpoint stores the N x K weights of which nothing else tells.
enum class WeightOrder : std::uint8_t { automatic, nk, kn };

// A matrix in a safetensors file or checkpoint folder.
struct TensorSource {
  std::string path;
  std::string name;
  WeightOrder order = WeightOrder::automatic;
  bool has_input_scale = false;  // of FP8 weights: the checkpoint has a static scale for their x
};

// The experts of a mixture, and the rows that each gets of a case's `m` tokens.
struct Mixture {
  int experts = 0;
  int top_k = 1;
  int ep = 1;  // this GPU has the first experts / ep
  Routing routing = Routing::uniform;
  std::vector<int64_t> group_sizes;  // if not empty, each expert's rows, in place of a routing
  ExpertLayout layout = ExpertLayout::packed;
  // The case's seed as it was planned. Under another, the experts exchange their counts, so that the
  // routing changes with the values and no tensor changes its shape.
  std::uint64_t planned_seed = 0;
  // No key sets these. A caller of the library has an x of its own size, and may pick any expert.
  std::optional<int64_t> rows_of_x;
  bool picks_elsewhere = false;

  [[nodiscard]] int local_experts() const { return experts / ep; }
};

struct Case {
  std::string id;
  std::string op = "gemm";  // the name of an Operation
  int64_t m = 0;
  int64_t n = 0;  // 0 for quantize and dequantize, which work on M x K
  int64_t k = 0;
  std::vector<int64_t> shape;  // quantize and dequantize: the tensor's dimensions, of which K is the last
  int batch = 1;               // batched_gemm: how many such products
  WideType dtype = WideType::bf16;
  Fp8Format format = Fp8Format::e4m3;
  Fp8Format weight_format = Fp8Format::e4m3;
  Granularity granularity = Granularity::tensor;
  Granularity weight_granularity = Granularity::tensor;
  int group_size = kScaleBlock;
  ScaleSource scale_source = ScaleSource::dynamic;
  float scale = 1.0F;  // where scale_source is `given`
  ScaleFormat scale_format = ScaleFormat::fp32;
  ScaleLayout scale_layout = ScaleLayout::plain;
  bool scales_as_factor = false;  // for the library: a lone tensor's scales lie as a GEMM wants them
  Recipe recipe = Recipe::standard;
  Accumulate accumulate = Accumulate::precise;
  bool bias = false;
  bool batch_invariant = false;
  bool add = false;                     // gemm: the product is added to `c`
  std::optional<Fp8Format> out_format;  // gemm: absent where the output has the `dtype`
  Transpose transpose = Transpose::none;
  bool record_amax = false;
  Data data = Data::normal;
  std::uint64_t seed = 0;
  int64_t row_padding = 0;     // unused elements after each row of every matrix
  int64_t base_offset = 0;     // elements by which every matrix starts past an aligned address
  std::vector<int> target_sm;  // empty: any
  std::vector<std::string> kernels{"fp8bench", "cublaslt"};
  Mixture mixture;
  Fusion fusion;
  std::optional<Tolerance> tolerance;
  std::optional<Layer> layer;
  std::optional<TensorSource> weights;      // real values for w; for quantize and dequantize, for the input
  std::optional<TensorSource> activations;  // real values for x
  WeightOrder weight_order = WeightOrder::automatic;  // as the config gave it, where it counted
  bool sample = true;  // a prediction may take a part of a large case for the whole
};

// How a GEMM's operands are quantized, with their scales as our GEMMs want them.
QuantizeProblem x_problem(const Case& spec);
QuantizeProblem w_problem(const Case& spec);
// The product of such operands, or of the case's own two.
Product product_of(const Case& spec, const Operand& x, const Operand& w);
Product product_of(const Case& spec);
// How a lone M x K tensor is, with dense, row-major scales. A transposing cast lays those of groups as GEMMs
// want them.
QuantizeProblem tensor_problem(const Case& spec);

enum class CacheState : std::uint8_t { cold, warm };
enum class TimingMode : std::uint8_t { interleaved, sustained };

struct TimingMethod {
  CacheState cache = CacheState::cold;
  TimingMode mode = TimingMode::interleaved;
  bool dependent_launch = true;
  int min_samples = 20;  // per contender
  // Per contender: past min_samples, sampling stops here or once the median is settled.
  double max_time_s = 0.25;
  bool cublaslt_search = true;  // rather than only the candidates of its heuristic
  bool steady = true;           // a case that reaches the power cap is timed over whole swings of the clock

  friend bool operator==(const TimingMethod&, const TimingMethod&) = default;
};

}  // namespace fp8bench
