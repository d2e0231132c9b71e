#include "commands/bringup/burn_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"

namespace fp8bench::bringup {
namespace {

// SMs come in pairs, so tiles of 128 by 256 fill whole waves.
constexpr std::int64_t kRowsPerSm = 64;
constexpr std::int64_t kColumns = 1024;

// Not the planner's pick, which may change: reports and baselines compare only under one variant. It has no
// clusters, which cannot use the odd SMs of a GPC.
const char* variant_for(BurnKind kind) {
  return kind == BurnKind::hopper ? "persistent-128x256" : "portable-128x128";
}

}  // namespace

BurnPlan plan_burn(BurnKind kind, const DeviceLimits& device, std::int64_t k) {
  // An fp32 output shows every bit of the sums, most of which a 16-bit one would round away.
  const Product problem = product_of(operand_of(Element::e4m3, kRowsPerSm * device.sm_count, k),
                                     operand_of(Element::e4m3, kColumns, k), WideType::fp32);
  for (const Offer<GemmVariant>& offer : gemm_offers(problem, device)) {
    if (offer.refusal.empty() && offer.variant.name == variant_for(kind))
      return {kind, problem, offer.variant, device};
  }
  throw CannotRun(fmt::format("no kernel can run the burn on sm_{}", device.sm));
}

std::string describe_method(const BurnPlan& plan, double duration_s) {
  return fmt::format("{}x{}x{} by {} {} for {:g} s", plan.problem.m(), plan.problem.n(), plan.problem.k(),
                     plan.kind == BurnKind::hopper ? plan.variant.name : "portable",
                     plan.kind == BurnKind::hopper ? "on full-range data" : "and cuBLASLt on exact sums",
                     duration_s);
}

std::string_view duration_in(std::string_view method) {
  return method.substr(std::min(method.rfind(" for "), method.size()));
}

}  // namespace fp8bench::bringup
