#include "kernels/quantize/plan.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <stdexcept>

#include "kernels/refusals.hpp"

namespace fp8bench {
namespace quantizer {
namespace {

enum class Family : std::uint8_t { one_pass, two_pass, resident, strips, dequantize };

struct Variant {
  std::string_view name;
  Family family;
  bool streaming = false;
};

constexpr Variant kOnePass = {"one-pass", Family::one_pass};
constexpr Variant kTwoPass = {"two-pass", Family::two_pass};
constexpr Variant kTwoPassStreaming = {"two-pass-streaming", Family::two_pass, true};
constexpr Variant kResident = {"resident", Family::resident};
constexpr Variant kStrips = {"strips", Family::strips, true};
constexpr Variant kDequantize = {"dequantize", Family::dequantize};

constexpr int kWarp = 32;

int log2_rounded_up(int value) { return std::countr_zero(std::bit_ceil(static_cast<unsigned>(value))); }

// Even an empty row takes a thread, which writes its scale.
int64_t row_vectors(const QuantizeProblem& problem) {
  return std::max<int64_t>(ceil_div(problem.fp8.columns, vector_elements(problem.wide)), 1);
}

ScaleGrid scale_grid(const QuantizeProblem& problem) {
  return {problem.fp8.scaling.row_shift(), problem.fp8.scaling.column_shift(), problem.fp8.grid()};
}

enum class Direction : std::uint8_t { along, down };

Tiling tile(const QuantizeProblem& problem, int threads, int lanes, Direction direction) {
  const int rows = threads / lanes;
  const int columns = lanes * vector_elements(problem.wide);
  const bool down = direction == Direction::down;
  Tiling tiling{.threads = threads,
                .lanes = lanes,
                .lane_shift = log2_rounded_up(lanes),
                .row_step = down ? rows : 0,
                .column_step = down ? 0 : columns,
                .tile_rows = down ? rows * kThreadVectors : rows,
                .tile_columns = down ? columns : columns * kThreadVectors};
  const Extent scales = scale_grid(problem).shape;
  if (scales.rows == 0 || scales.columns == 0) return tiling;
  tiling.tiles_across = std::max<int64_t>(ceil_div(problem.fp8.columns, tiling.tile_columns), 1);
  tiling.tiles_down = std::max<int64_t>(ceil_div(problem.fp8.rows, tiling.tile_rows), 1);
  return tiling;
}

// The lanes of one warp that take `vectors` side by side, or as many of them as fit.
int warp_lanes(int64_t vectors) {
  return 1 << log2_rounded_up(static_cast<int>(std::min<int64_t>(vectors, kWarp)));
}

// Cuts each row into the fewest equal tiles of at most `max_lanes`. Short rows share a block.
Tiling tile_along_rows(const QuantizeProblem& problem, int min_lanes, int max_lanes) {
  const int64_t needed = ceil_div(row_vectors(problem), kThreadVectors);
  if (needed <= kWarp)
    return tile(problem, kBlockThreads, std::max(warp_lanes(needed), min_lanes), Direction::along);
  const auto lanes = static_cast<int>(round_up(ceil_div(needed, ceil_div(needed, max_lanes)), kWarp));
  return tile(problem, lanes, lanes, Direction::along);
}

Tiling tile_down_columns(const QuantizeProblem& problem, int min_lanes = 1) {
  return tile(problem, kBlockThreads, std::max(warp_lanes(row_vectors(problem)), min_lanes), Direction::down);
}

// For kernels whose tiles need not match the scales, so long as no step cuts a group or a block.
Tiling tile_freely(const QuantizeProblem& problem) {
  const int elements = vector_elements(problem.wide);
  if (problem.fp8.scaling.is_block())
    return tile_along_rows(problem, static_cast<int>(problem.fp8.scaling.columns) / elements, kBlockThreads);
  const int min_lanes =
      problem.fp8.scaling.is_group() ? static_cast<int>(problem.fp8.scaling.columns) / elements : 1;
  return row_vectors(problem) <= kWarp ? tile_down_columns(problem, min_lanes)
                                       : tile_along_rows(problem, min_lanes, kBlockThreads);
}

// A tile holds whole rows, or one block, if any tile can.
Tiling tile_to_hold(const QuantizeProblem& problem) {
  if (!problem.fp8.scaling.is_block()) return tile_along_rows(problem, 1, kMaxThreads);
  const auto side = static_cast<int>(problem.fp8.scaling.columns);
  const int lanes = side / vector_elements(problem.wide);
  return tile(problem, lanes * side / kThreadVectors, lanes, Direction::down);
}

QuantizeProblem flattened(QuantizeProblem problem) {
  const bool dense =
      problem.wide_stride == problem.fp8.columns && problem.fp8.strides.row == problem.fp8.columns;
  if (problem.fp8.scaling.is_tensor() && dense) {
    problem.fp8.columns *= problem.fp8.rows;
    problem.fp8.rows = 1;
  }
  return problem;
}

bool one_pass_suffices(const QuantizeProblem& problem) {
  const Tiling held = tile_to_hold(problem);
  const Scaling& scaling = problem.fp8.scaling;
  if (scaling.is_tensor()) return problem.static_scale || held.tiles() == 1;
  return scaling.is_row() ? held.tiles_across <= 1 : !scaling.is_column();
}

Method method_of(Family family, const QuantizeProblem& problem) {
  const bool columns = problem.fp8.scaling.is_column();
  if (family == Family::dequantize) return columns ? Method::dequantize_columns : Method::dequantize;
  if (family == Family::two_pass) return columns ? Method::two_pass_columns : Method::two_pass;
  if (family == Family::resident) return Method::resident;
  if (family == Family::strips) return Method::strips;
  if (problem.static_scale) return Method::given_scale;
  return problem.fp8.scaling.is_group() ? Method::groups : Method::held;
}

int resident_blocks(const DeviceLimits& device) { return std::min(device.sm_count, kMostResidentBlocks); }

// Gives every SM as many tiles, where there are enough.
Tiling tile_for_sms(const QuantizeProblem& problem, const DeviceLimits& device) {
  const int64_t share = ceil_div(row_vectors(problem), int64_t{kThreadVectors} * resident_blocks(device));
  const auto lanes = std::max(
      static_cast<int>(round_up(ceil_div(share, ceil_div(share, kMaxThreads)), kWarp)), kBlockThreads);
  return tile(problem, lanes, lanes, Direction::along);
}

// A strip should take a small part of L2, but memory serves wide rows best.
Tiling tile_in_strips(const QuantizeProblem& problem, const DeviceLimits& device) {
  int lanes = warp_lanes(row_vectors(problem));
  while (lanes > 8 && problem.fp8.rows * lanes * kVectorBytes > device.l2_bytes / 10) lanes /= 2;
  return tile(problem, kBlockThreads, lanes, Direction::down);
}

Tiling tiling_of(Method method, const QuantizeProblem& problem, const DeviceLimits& device) {
  switch (method) {
    case Method::resident: return tile_for_sms(problem, device);
    case Method::strips: return tile_in_strips(problem, device);
    case Method::held: return tile_to_hold(problem);
    case Method::two_pass_columns:
    case Method::dequantize_columns: return tile_down_columns(problem);
    default: return tile_freely(problem);
  }
}

std::string_view pass_refusal(Family family, const QuantizeProblem& problem) {
  if (family == Family::dequantize) return {};
  const bool one_pass = one_pass_suffices(problem);
  if (family == Family::one_pass) {
    return one_pass ? "" : "no thread block holds all the elements that share a scale";
  }
  const bool measures_a_tensor = problem.fp8.scaling.is_tensor() && !problem.static_scale;
  if (family == Family::strips) return problem.fp8.scaling.is_column() ? "" : "it is for column scales";
  if (family == Family::resident)
    return measures_a_tensor && problem.fp8.rows == 1
               ? ""
               : "it is for a dynamic scale of a tensor without padding";
  return !one_pass || measures_a_tensor ? "" : "one pass is enough for these scales";
}

std::string_view refusal(const Variant& variant, const QuantizeProblem& whole, const DeviceLimits& device) {
  const std::string_view of_every_variant = variant.family == Family::dequantize
                                                ? dequantize_problem_refusal(whole, device)
                                                : quantize_problem_refusal(whole, device);
  if (!of_every_variant.empty()) return of_every_variant;
  const QuantizeProblem problem = flattened(whole);
  const Tiling tiling = tiling_of(method_of(variant.family, problem), problem, device);
  const int64_t most_tiles = kMaxGridBlocks / (variant.family == Family::strips ? 8 : 1);
  if (ceil_div(problem.fp8.rows, tiling.tile_rows) * ceil_div(problem.fp8.columns, tiling.tile_columns) >
      most_tiles) {
    return "the problem has more tiles than a grid has blocks";
  }
  return pass_refusal(variant.family, problem);
}

void plan_residents(Plan& plan, const DeviceLimits& device) {
  const int tile_bytes = plan.tiling.threads * kThreadVectors * kVectorBytes;
  plan.rounds = static_cast<int>(ceil_div(plan.tiling.tiles(), resident_blocks(device)));
  plan.kept_rounds = std::min(plan.rounds - 1, resident_shared_bytes(device) / tile_bytes);
  plan.streaming = plan.kept_rounds == plan.rounds - 1;
  plan.workspace_bytes = kMostResidentBlocks * sizeof(std::uint64_t);
}

// The lag is a whole strip, and as many more teams as are at work at one time.
void plan_strips(Plan& plan, const DeviceLimits& device) {
  constexpr int kBlocksPerSm = 7;  // a few more than fit
  plan.rounds = 2;
  plan.lag = static_cast<int>(plan.teams_per_strip()) + kBlocksPerSm * device.sm_count / (plan.rounds + 1);
  plan.workspace_bytes = (plan.problem.fp8.columns + plan.tiling.tiles_across) * sizeof(unsigned);
}

Plan plan_of(const Variant& variant, const QuantizeProblem& whole, const DeviceLimits& device) {
  const QuantizeProblem problem = flattened(whole);
  const Method method = method_of(variant.family, problem);
  Plan plan{problem, method, variant.streaming, tiling_of(method, problem, device), scale_grid(problem)};
  if (method == Method::two_pass_columns) {
    // Longer blocks issue fewer atomics, but a few thousand blocks are needed to keep a GPU evenly busy.
    constexpr unsigned kEnoughBlocks = 2048;
    plan.rounds = static_cast<int>(std::clamp(plan.tiling.tiles() / kEnoughBlocks, 1U, 4U));
  }
  if (variant.family == Family::two_pass)
    plan.workspace_bytes = amax_table_bytes(plan.scales.shape.rows * plan.scales.shape.columns);
  if (method == Method::resident) plan_residents(plan, device);
  if (method == Method::strips) plan_strips(plan, device);
  if (problem.records_amax) plan.workspace_bytes = sizeof(float);
  return plan;
}

Plan plan_named(std::initializer_list<Variant> variants, std::string_view name,
                const QuantizeProblem& problem, const DeviceLimits& device) {
  std::string_view reason = "this operation has no such variant";
  for (const Variant& variant : variants) {
    if (variant.name != name) continue;
    reason = refusal(variant, problem, device);
    if (reason.empty()) return plan_of(variant, problem, device);
  }
  throw not_offered(name, reason);
}

// `variants` are in order of preference.
std::vector<Offer<QuantizeVariant>> offers_of(std::initializer_list<Variant> variants,
                                              const QuantizeProblem& problem, const DeviceLimits& device) {
  std::vector<Offer<QuantizeVariant>> offers;
  for (const bool able : {true, false}) {
    for (const Variant& variant : variants) {
      const std::string_view reason = refusal(variant, problem, device);
      if (reason.empty() != able) continue;
      const std::size_t workspace_bytes = able ? plan_of(variant, problem, device).workspace_bytes : 0;
      offers.push_back({{std::string(variant.name), workspace_bytes}, std::string(reason)});
    }
  }
  return offers;
}

}  // namespace

Plan plan_quantize(std::string_view variant, const QuantizeProblem& problem, const DeviceLimits& device) {
  return plan_named({kOnePass, kTwoPass, kTwoPassStreaming, kResident, kStrips}, variant, problem, device);
}

Plan plan_dequantize(std::string_view variant, const QuantizeProblem& problem, const DeviceLimits& device) {
  return plan_named({kDequantize}, variant, problem, device);
}

}  // namespace quantizer

std::vector<Offer<QuantizeVariant>> quantize_offers(const QuantizeProblem& problem,
                                                    const DeviceLimits& device) {
  using namespace quantizer;
  const Operand& fp8 = problem.fp8;
  const double of_l2 = static_cast<double>(fp8.rows) * static_cast<double>(fp8.columns) *
                       bytes_of(problem.wide) / static_cast<double>(device.l2_bytes);
  // Streaming keeps the output from pushing unread input out of L2, which pays only if L2 can hold the input.
  // Strips pay where the second pass would miss L2, and resident blocks until they hold little of the input.
  if (of_l2 <= 0.7)
    return offers_of({kOnePass, kResident, kTwoPassStreaming, kTwoPass, kStrips}, problem, device);
  if (of_l2 <= 1)
    return offers_of({kOnePass, kResident, kStrips, kTwoPassStreaming, kTwoPass}, problem, device);
  if (of_l2 <= 2.5)
    return offers_of({kOnePass, kResident, kStrips, kTwoPass, kTwoPassStreaming}, problem, device);
  return offers_of({kOnePass, kStrips, kTwoPass, kTwoPassStreaming, kResident}, problem, device);
}

std::vector<Offer<QuantizeVariant>> dequantize_offers(const QuantizeProblem& problem,
                                                      const DeviceLimits& device) {
  return quantizer::offers_of({quantizer::kDequantize}, problem, device);
}

}  // namespace fp8bench
