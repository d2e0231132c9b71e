#include "numerics/judge/fused_ways.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/core/names.hpp"
#include "base/text/text.hpp"
#include "numerics/judge/rules.hpp"

namespace fp8bench {
namespace {

// Nearly all models have one of the first two.
constexpr std::array kEpsilons{1e-6F, 1e-5F, 1e-20F, 1e-12F, 1e-8F, 1e-7F, 1e-4F, 1e-3F};

bool is_usual(float epsilon) { return epsilon == kEpsilons[0] || epsilon == kEpsilons[1]; }

template <class Option>
std::vector<Option> every_value() {
  std::vector<Option> values;
  for (const auto& each : names_of(Option{})) values.push_back(each.value);
  return values;
}

// Those that read rows of the same width.
std::vector<Activation> activations_like(const Fusion& fusion) {
  std::vector<Activation> values = every_value<Activation>();
  std::erase_if(values, [&](Activation other) {
    return Fusion{.activation = other}.activation_inputs() != fusion.activation_inputs();
  });
  return values;
}

std::vector<GateLayout> layouts_like(const Fusion& fusion) {
  return fusion.activation_inputs() == 2 ? every_value<GateLayout>() : std::vector{GateLayout::gate_first};
}

Roundings places_of(Producer producer, const Fusion& fusion) {
  using namespace place;
  constexpr Roundings kOfAnyProduct = kFactor | kValueTimesFactor | kValueTimesOther | kResult;
  if (producer == Producer::rmsnorm) {
    return kOfAnyProduct | kArgument | kRoot | (fusion.residual ? kSum | kSumInMean : 0) |
           (fusion.norm == Norm::gemma ? kOther : 0);
  }
  if (fusion.activation == Activation::relu2) return kResult;
  return kOfAnyProduct | (fusion.activation == Activation::gpt_oss ? kArgument | kOther : 0);
}

std::string describe_roundings(Producer producer, const FusedWay& way) {
  const Roundings places = places_of(producer, way.fusion);
  const std::string tanh = (way.roundings & place::kQuickTanh) != 0 ? ", tanh.approx" : "";
  for (const auto& [named, name] : names_of(Rounding{})) {
    if ((roundings_of(named) & places) == (way.roundings & places))
      return fmt::format("rounding {}{}", name, tanh);
  }
  using Names = std::array<const char*, 9>;
  const Names names = producer == Producer::rmsnorm
                          ? Names{"z",          "z in the mean", "the mean square", "the rms",   "1 / rms",
                                  "1 + weight", "z / rms",       "z * weight",      "the result"}
                          : Names{"",
                                  "",
                                  "1.702 gate",
                                  "",
                                  "the gate's factor",
                                  "up + 1",
                                  "the activated gate",
                                  "gate * up",
                                  "the result"};
  std::vector<std::string> rounded;
  for (std::size_t bit = 0; bit < names.size(); ++bit) {
    if (((way.roundings & places) >> bit & 1) != 0) rounded.emplace_back(names[bit]);
  }
  return "rounding " + joined_with(rounded, "and") + tanh;
}

}  // namespace

Fusion claimed_fusion(const Fusion& evident, const Claim& claim) {
  const Fusion usual;
  const Activation activation =
      evident.activation_inputs() == 1 ? evident.activation : claim.activation.value_or(usual.activation);
  return {.rounding = claim.rounding.value_or(usual.rounding),
          .gate_layout = evident.activation_inputs() == 1 ? usual.gate_layout
                                                          : claim.gate_layout.value_or(usual.gate_layout),
          .activation = activation,
          .norm = claim.norm.value_or(usual.norm),
          .swiglu_limit = claim.swiglu_limit.value_or(usual.swiglu_limit),
          .residual = evident.residual,
          .router_weight = claim.router_weight.value_or(usual.router_weight),
          .epsilon = claim.epsilon.value_or(usual.epsilon)};
}

std::vector<Fusion> open_fusions(Producer producer, const Fusion& fusion, const Claim& claim) {
  std::vector<Fusion> fusions{fusion};
  const auto branch = [&]<class T>(bool is_claimed, T Fusion::*option, const std::vector<T>& values) {
    if (is_claimed) return;
    for (Fusion each : std::exchange(fusions, {})) {
      for (const T value : values) {
        each.*option = value;
        fusions.push_back(each);
      }
    }
  };
  if (producer == Producer::swiglu) {
    branch(claim.activation.has_value(), &Fusion::activation, activations_like(fusion));
    branch(claim.gate_layout.has_value(), &Fusion::gate_layout, layouts_like(fusion));
  } else {
    branch(claim.norm.has_value(), &Fusion::norm, every_value<Norm>());
    branch(claim.epsilon.has_value(), &Fusion::epsilon, std::vector(kEpsilons.begin(), kEpsilons.end()));
  }
  std::ranges::stable_sort(fusions, {},
                           [&](const Fusion& each) { return flags_to_claim(each, claim).size(); });
  return fusions;
}

std::vector<Roundings> all_roundings(Producer producer, const Fusion& fusion, Element wide) {
  using namespace place;
  const Roundings places = wide == Element::fp32 ? 0 : places_of(producer, fusion);
  std::vector<Roundings> all;
  for (unsigned choice = 0; choice < kEnd; ++choice) {
    const auto has_both = [&](unsigned two) { return (choice & two) == two; };
    if ((choice & ~unsigned{places}) == 0 && !has_both(kRoot | kFactor) &&
        !has_both(kValueTimesFactor | kValueTimesOther))
      all.push_back(static_cast<Roundings>(choice));
  }
  std::ranges::stable_sort(all, {}, [&](Roundings choice) {
    const bool is_named = std::ranges::any_of(
        every_value<Rounding>(), [&](Rounding named) { return (roundings_of(named) & places) == choice; });
    return std::pair(!is_named, std::popcount(choice));
  });
  return all;
}

std::vector<std::string> flags_to_claim(const Fusion& found, const Claim& claim) {
  const Fusion usual;
  std::vector<std::string> flags;
  const auto add = [&]<class T>(const std::optional<T>& claimed, T Fusion::*option, const char* flag) {
    if (!claimed && found.*option != usual.*option)
      flags.push_back(fmt::format("{} {}", flag, name_of(found.*option)));
  };
  add(claim.activation, &Fusion::activation, "--activation");
  // gpt-oss interleaves them, so claiming its activation is enough.
  if (claim.activation != Activation::gpt_oss || found.gate_layout != GateLayout::interleaved)
    add(claim.gate_layout, &Fusion::gate_layout, "--gate-layout");
  add(claim.norm, &Fusion::norm, "--norm");
  add(claim.router_weight, &Fusion::router_weight, "--router-weight");
  if (!claim.epsilon && !is_usual(found.epsilon)) flags.push_back(fmt::format("--epsilon {}", found.epsilon));
  return flags;
}

void require_claim_of_function(Verdict& verdict, const Fusion& found, const Claim& claim) {
  const std::vector<std::string> flags = flags_to_claim(found, claim);
  if (flags.empty()) return;
  leave_undecided(
      verdict,
      "undecided: the result is right only as another function than the default one. If the kernel is "
      "meant to compute that function, claim " +
          joined(flags, " "));
}

std::string describe_way(Producer producer, const FusedWay& way) {
  const Fusion& fusion = way.fusion;
  const std::string rounding = describe_roundings(producer, way);
  if (producer == Producer::rmsnorm)
    return fmt::format("rmsnorm{}, epsilon {}, {}", fusion.norm == Norm::gemma ? ", norm gemma" : "",
                       fusion.epsilon, rounding);
  const std::string limit =
      fusion.swiglu_limit == kNoLimit ? "" : fmt::format(", swiglu_limit {}", fusion.swiglu_limit);
  const std::string layout =
      fusion.activation_inputs() == 1 ? "" : fmt::format(", gate_layout {}", name_of(fusion.gate_layout));
  return fmt::format("{}{}{}, {}", name_of(fusion.activation), limit, layout, rounding);
}

std::vector<FusionFault> faults_of(Producer producer, const Fusion& right) {
  std::vector<FusionFault> faults;
  const auto vary = [&]<class T>(const char* cause, T Fusion::*option, const std::vector<T>& values) {
    for (const T value : values) {
      if (value == right.*option) continue;
      faults.push_back({cause, right});
      faults.back().fusion.*option = value;
    }
  };
  if (producer == Producer::rmsnorm) {
    vary("other_norm", &Fusion::norm, every_value<Norm>());
    vary("other_epsilon", &Fusion::epsilon, std::vector(kEpsilons.begin(), kEpsilons.end()));
  } else {
    vary("other_gate_layout", &Fusion::gate_layout, layouts_like(right));
    vary("other_activation", &Fusion::activation, activations_like(right));
    vary("clamp_dropped", &Fusion::swiglu_limit, std::vector{kNoLimit});
  }
  return faults;
}

}  // namespace fp8bench
