#include "kernels/fused/plan.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "kernels/quantize/plan.hpp"
#include "kernels/refusals.hpp"

namespace fp8bench {
namespace fused {
namespace {

struct Holding {
  std::string_view name;
  int vectors;
  bool meets = false;
};

constexpr Holding kSpread{"fused-spread", 1};
constexpr Holding kHeld{"fused-held", kManyVectors};
constexpr Holding kMeeting{"fused-meeting", 0, true};
constexpr Holding kLooped{"fused-looped", 0};

constexpr int kWarpThreads = 32;
constexpr int kSegmentThreads = 128;
constexpr int kSharingThreads = 512;
constexpr int kManyRows = 256;

bool needs_whole_rows(const FusedProblem& problem) {
  return problem.producer == Producer::rmsnorm || problem.result.fp8.scaling.is_row();
}

FusedProblem with_row_scales(FusedProblem problem) {
  problem.result.fp8.scaling = kPerRow;
  problem.result.fp8.scale_strides = {1, 0};
  return problem;
}

Plan cover(int vectors, const FusedProblem& problem) {
  const int64_t row_vectors = std::max<int64_t>(ceil_div(problem.result.fp8.columns, kVectorElements), 1);
  const int64_t lanes = round_up(ceil_div(row_vectors, std::max(vectors, 1)), kWarpThreads);
  // Where rows are many, several looping blocks share an SM, so that one loads while another reduces.
  const int most =
      vectors == 0 && problem.result.fp8.rows > kManyRows ? kSharingThreads : quantizer::kMaxThreads;
  if (vectors == 0 || needs_whole_rows(problem))
    return {vectors, static_cast<int>(std::min<int64_t>(lanes, most))};
  const int64_t segments = ceil_div(lanes, kSegmentThreads);
  const auto threads = static_cast<int>(round_up(ceil_div(lanes, segments), kWarpThreads));
  // Thousands of tiny blocks take longer to start than to run, and groups need no barrier.
  const bool shares = segments == 1 && problem.result.fp8.scaling.is_group();
  return {vectors, threads, static_cast<int>(segments), shares ? 2 * kSegmentThreads / threads : 1};
}

std::string_view holding_refusal(int vectors, const FusedProblem& problem, const DeviceLimits& device) {
  const QuantizeProblem& result = problem.result;
  const std::string_view of_any_quantizer = quantize_problem_refusal(result, device);
  if (!of_any_quantizer.empty()) return of_any_quantizer;
  if (result.fp8.scaling.is_column() || result.fp8.scaling.is_block())
    return "scales must be per tensor, row or group";
  if (result.wide_stride < problem.input_columns()) return "a stride is shorter than its row";
  if (problem.fusion.activation_inputs() == 1 && problem.fusion.gate_layout != GateLayout::gate_first)
    return "an activation without a gate has no gate layout";
  if (result.scale_type() != WideType::fp32) return "it stores fp32 or MXFP8's scales only";
  if (vectors == 0) return {};
  if (result.format() == Fp8Format::e4m3fnuz) return "it writes e4m3 or e5m2 only";
  if (result.wide == WideType::fp32) return "it reads bf16 or fp16 only";
  if (result.fp8.rows == 0 || result.fp8.columns == 0) return "it takes no empty problem";
  if (!result.fp8.aligned ||
      (result.fp8.columns | result.wide_stride | result.fp8.strides.row) % kVectorElements != 0)
    return "it needs rows that start and end at multiples of 8 elements";
  const Plan plan = cover(vectors, problem);
  if (int64_t{plan.threads} * plan.segments * vectors * kVectorElements < result.fp8.columns)
    return "a row is too long for a block's registers";
  return grid_refusal(result.fp8.rows * plan.segments);
}

// A block takes a whole row, in as few vectors a thread as will do.
Plan meeting_plan(const FusedProblem& problem) {
  const bool fits_in_one = problem.result.fp8.columns <= int64_t{quantizer::kMaxThreads} * kVectorElements;
  Plan plan = cover(fits_in_one ? 1 : kManyVectors, with_row_scales(problem));
  plan.meets = true;
  return plan;
}

std::string_view refusal_of(const Holding& holding, const FusedProblem& problem, const DeviceLimits& device) {
  if (!holding.meets) return holding_refusal(holding.vectors, problem, device);
  if (!measures_first(problem.result)) return "it is for a dynamic tensor scale";
  if (problem.result.fp8.rows > std::min(device.sm_count, kMostMeetingBlocks))
    return "it takes 128 rows at most, each on an SM of its own";
  return holding_refusal(meeting_plan(problem).vectors, with_row_scales(problem), device);
}

}  // namespace

Plan plan_for(std::string_view variant, const FusedProblem& problem, const DeviceLimits& device) {
  std::string_view reason = "this operation has no such variant";
  for (const Holding& holding : {kSpread, kHeld, kMeeting, kLooped}) {
    if (holding.name != variant) continue;
    reason = refusal_of(holding, problem, device);
    if (reason.empty()) return holding.meets ? meeting_plan(problem) : cover(holding.vectors, problem);
  }
  throw not_offered(variant, reason);
}

}  // namespace fused

std::vector<Offer<QuantizeVariant>> fused_offers(const FusedProblem& problem, const DeviceLimits& device) {
  using namespace fused;
  // One vector for each thread ends soonest, while the threads fill the GPU only a few times. A norm, whose
  // blocks wait for their sums, needs the loads of four sooner.
  const double vectors = static_cast<double>(problem.result.fp8.rows) *
                         static_cast<double>(problem.result.fp8.columns) / kVectorElements;
  const bool few =
      vectors <= (problem.producer == Producer::swiglu ? 8 : 2) * device.sm_count * quantizer::kMaxThreads;
  const std::size_t workspace_bytes = measures_first(problem.result) ? quantizer::amax_table_bytes(1) : 0;
  std::vector<Offer<QuantizeVariant>> offers;
  for (const Holding& holding : {kMeeting, few ? kSpread : kHeld, few ? kHeld : kSpread, kLooped}) {
    offers.push_back({{std::string(holding.name),
                       holding.meets ? kMostMeetingBlocks * sizeof(std::uint64_t) : workspace_bytes},
                      std::string(refusal_of(holding, problem, device))});
  }
  std::stable_partition(offers.begin(), offers.end(),
                        [](const auto& offer) { return offer.refusal.empty(); });
  return offers;
}

}  // namespace fp8bench
