#include "kernels/moe/plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/grouped/catalog.hpp"
#include "kernels/routing/catalog.hpp"

namespace fp8bench {
namespace moe {
namespace {

Scope scope_of(const FusedProblem& swiglu) {
  const QuantizeProblem& result = swiglu.result;
  if (result.fp8.scaling.is_tensor() && !result.static_scale) return Scope::layer;
  return result.fp8.scaling.is_row() || result.fp8.columns % kBoxColumns != 0 ? Scope::group : Scope::unit;
}

// Of a routing that is uniform.
double expected_experts(const GroupedProblem& product, int64_t tokens) {
  const auto count = static_cast<double>(tokens);
  return product.experts() * (1 - std::pow(1 - std::min(product.mean_rows / count, 1.0), count));
}

// Few units are split until each block has one job. Where that would leave too many blocks with none, or a
// few with a second, the jobs are made short enough for the last ones not to count. Memory stays busy while
// about two thirds of the blocks are.
int splits_for(const Product& product, int tiles, double units, int blocks) {
  constexpr double kBusyShare = 0.62, kEnoughJobsPerBlock = 2.3;
  constexpr int kLeastStages = 2, kLeastStagesOfMany = 12;
  const auto k_blocks = static_cast<int>(product.k_blocks());
  const double filling = std::floor(blocks / units);
  const bool fills = filling * units >= kBusyShare * blocks;
  const double wanted = fills ? filling : std::ceil(kEnoughJobsPerBlock * blocks / units);
  const int most =
      std::min({tiles * k_blocks / (fills ? kLeastStages : kLeastStagesOfMany), k_blocks, kMostSplits});
  return static_cast<int>(std::max(std::min<double>(wanted, most), 1.0));
}

std::string moe_refusal(const MoeProblem& problem, const DeviceLimits& device) {
  if (problem.dispatch.routing.picks() > kMostPicks) return "it takes up to 1024 picks";
  if (std::string refusal = dispatch_offer(problem.dispatch, device).refusal; !refusal.empty())
    return refusal;
  for (const GroupedProblem* product : {&problem.gate_up, &problem.down}) {
    if (std::string refusal = grouped_refusal({.tile = kTallTile}, *product, device); !refusal.empty())
      return refusal;
    if (product->gemm.k() % 16 != 0 || product->gemm.x.strides.row >= (1 << 22))
      return "it needs rows of a multiple of 16 bytes, and under 4 MiB";
  }
  if (problem.dispatch.quantizes != problem.gate_up.gemm.block_scaled())
    return "it quantizes tokens where scales are per block, and only there";
  const Operand& hidden = problem.swiglu.result.fp8;
  if (hidden.type != Element::e4m3 || hidden.scale_type != Element::fp32)
    return "it writes e4m3 with fp32 scales only";
  return "";
}

}  // namespace

Plan::Plan(const MoeProblem& problem, const DeviceLimits& device) : scope(scope_of(problem.swiglu)) {
  const RoutingProblem& routing = problem.dispatch.routing;
  const Product& gate_up = problem.gate_up.gemm;
  const Product& down = problem.down.gemm;
  const double experts = std::max(std::round(expected_experts(problem.gate_up, routing.tokens)), 1.0);
  // Where the whole launch is short, quick answers between blocks count for more than the last of the
  // bandwidth.
  constexpr double kShortBytesPerBlock = 512 << 10;
  const double bytes = experts * static_cast<double>(gate_up.w.rows * gate_up.k() + down.w.rows * down.k());
  stages_in_flight = bytes < kShortBytesPerBlock * device.sm_count ? 3 : 4;

  // A unit of the first product has the gate and the up of one group of the SwiGLU's result.
  const Fusion& fusion = problem.swiglu.fusion;
  const int inputs = fusion.activation_inputs();
  const bool apart = scope == Scope::unit && inputs == 2 && fusion.gate_layout != GateLayout::interleaved;
  cuts[0] = {.units = static_cast<int>(ceil_div(down.k(), kBoxColumns)),
             .tiles = inputs,
             .unit_step = apart ? kBoxColumns : inputs * kBoxColumns,
             .tile_step = apart ? static_cast<int>(down.k()) : kBoxColumns};
  cuts[0].splits = splits_for(gate_up, inputs, experts * cuts[0].units, device.sm_count);

  // The second product's units are as narrow as they can be while each block has one job.
  constexpr int kMostStagesOfUnit = 8;
  const auto columns = static_cast<int>(ceil_div(down.n(), kBoxColumns));
  const int most_tiles = std::max(kMostStagesOfUnit / static_cast<int>(down.k_blocks()), 1);
  const int filling_units = std::max(static_cast<int>(device.sm_count / experts), 1);
  const int units = std::max(std::min(filling_units, columns), ceil_div(columns, most_tiles));
  const int tiles = ceil_div(columns, units);
  cuts[1] = {.units = ceil_div(columns, tiles),
             .tiles = tiles,
             .unit_step = tiles * kBoxColumns,
             .tile_step = kBoxColumns,
             .splits = tiles > 1 ? 1 : splits_for(down, 1, experts * columns, device.sm_count)};

  // A workspace that 32 bits cannot count is refused.
  const auto take = [&](int64_t count) {
    return static_cast<int>(std::exchange(words, words + round_up(count, 32)));
  };
  take(kScopeArrivals + routing.picks());
  for (const auto& [cut, product] : {std::pair{&cuts[0], &gate_up}, {&cuts[1], &down}}) {
    cut->by_splits = Divisor(cut->splits);
    cut->by_units = Divisor(cut->units);
    if (cut->splits > 1) cut->runs = take(routing.capacity() * cut->splits * product->n());
  }
  const int64_t row_words = down.k_blocks() * kTileK / 4 + round_up(down.k_blocks(), 32);
  hidden_row_words = static_cast<int>(row_words);
  hidden_words = static_cast<int>(routing.capacity() * row_words);
  hidden = take(2 * routing.capacity() * row_words);
  results = take(routing.capacity() * down.n() / 2);
}

}  // namespace moe

Offer<MoeVariant> moe_offer(const MoeProblem& problem, const DeviceLimits& device) {
  Offer<MoeVariant> offer{{"one-launch"}, moe::moe_refusal(problem, device)};
  if (!offer.refusal.empty()) return offer;
  const moe::Plan plan(problem, device);
  if (plan.words > INT32_MAX) offer.refusal = "its workspace would be too large for 32-bit places";
  offer.variant.gate_up.k_splits = plan.cuts[0].splits;
  offer.variant.down.k_splits = plan.cuts[1].splits;
  offer.variant.workspace_bytes = plan.words * sizeof(unsigned);
  return offer;
}

// All that lies around the products grows with a group's rows, and the math threads do it between their jobs.
// One block does the SwiGLU of a whole scope, while others wait for it.
bool one_launch_pays(const MoeProblem& problem) {
  constexpr double kMostRows = 8, kMostValues = 4096;
  const GroupedProblem& gate_up = problem.gate_up;
  const moe::Scope scope = moe::scope_of(problem.swiglu);
  const double rows = std::max(gate_up.mean_rows * (scope == moe::Scope::layer ? gate_up.experts() : 1), 1.0);
  return gate_up.mean_rows <= kMostRows &&
         (scope == moe::Scope::unit || rows * static_cast<double>(problem.down.gemm.k()) <= kMostValues);
}

}  // namespace fp8bench
