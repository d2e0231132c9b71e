#include "gpu/lineup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/errors.hpp"
#include "core/names.hpp"
#include "text/text.hpp"

namespace fp8bench {
namespace {

const std::string kOwnKernel = "fp8bench";
const std::string kPinPrefix = "fp8bench:";

bool is_pin(const std::string& kernel) { return kernel.starts_with(kPinPrefix); }

bool is_wildcard(const std::string& kernel) { return kernel.find_first_of("*?[") != std::string::npos; }

// Names match in any letter case, and with `-` for `_`, except where `-` makes a range such as [1-4].
std::string folded(std::string name) {
  bool in_brackets = false;
  for (char& letter : name) {
    if (letter == '[' || letter == ']') in_brackets = letter == '[';
    if (letter == '-' && !in_brackets) letter = '_';
  }
  return lower_case(name);
}

bool pins(const std::string& pin, const std::string& variant) {
  return glob_matches(folded(pin), folded(kPinPrefix + variant));
}

const NamedContender* find_named(const std::string& kernel) {
  for (const NamedContender& contender : named_contenders()) {
    if (kernel == contender.kernel) return &contender;
  }
  return nullptr;
}

// A seat for each of our variants, under its pinned name, with the planner's pick first.
std::vector<Seat> own_seats(const Case& spec, const DeviceLimits& device, bool dependent_launch) {
  std::vector<Seat> seats;
  if (spec.multiplies()) {
    for (const auto& [variant, refusal] : gemm_offers(gemm_problem(spec), device, dependent_launch)) {
      seats.push_back({.kernel = kPinPrefix + variant.name, .refusal = refusal, .gemm = variant});
    }
    return seats;
  }
  const auto offers = spec.op == Op::quantize ? quantize_offers : dequantize_offers;
  for (const auto& [variant, refusal] : offers(x_problem(spec), device)) {
    seats.push_back({.kernel = kPinPrefix + variant.name, .refusal = refusal, .quantizer = variant});
  }
  return seats;
}

std::string variant_name(const Seat& own) { return own.kernel.substr(kPinPrefix.size()); }

// The matching variants that can run the case, or else one seat that says why none can.
std::vector<Seat> pinned_seats(const std::string& pin, const std::vector<Seat>& own, Op op) {
  std::vector<Seat> seats = own;
  std::erase_if(seats, [&](const Seat& seat) { return !pins(pin, variant_name(seat)); });
  if (seats.empty()) {
    return {{.kernel = pin, .refusal = fmt::format("{} is no variant of {}", pin, name_of(op))}};
  }
  if (seats.front().refusal.empty()) {
    std::erase_if(seats, [](const Seat& seat) { return !seat.refusal.empty(); });
  } else if (is_wildcard(pin)) {
    return {{.kernel = pin, .refusal = "no matching variant can run this case: " + seats.front().refusal}};
  }
  return seats;
}

// The case's kernels, and cuBLASLt where another needs it beside them.
std::vector<std::string> wanted_kernels(const Case& spec) {
  std::vector<std::string> kernels = spec.kernels;
  const bool control = std::count(kernels.begin(), kernels.end(), "cublaslt-control") > 0;
  if (control || (spec.tolerance && spec.tolerance->against == Against::cublaslt))
    kernels.emplace_back("cublaslt");
  return kernels;
}

std::vector<Seat> seats_of(const std::string& kernel, const Case& spec, const std::vector<Seat>& own) {
  std::vector<Seat> seats;
  if (kernel == kOwnKernel) {
    seats = {own.front()};
    seats.front().kernel = kOwnKernel;
  } else if (is_pin(kernel)) {
    seats = pinned_seats(kernel, own, spec.op);
    const auto ours = std::count_if(spec.kernels.begin(), spec.kernels.end(),
                                    [](const std::string& name) { return name.starts_with(kOwnKernel); });
    // A lone pin takes the pick's place, so that the gate compares the two.
    if (ours == 1 && !is_wildcard(kernel)) seats.front().kernel = kOwnKernel;
  } else if (const NamedContender* named = find_named(kernel); named != nullptr && spec.multiplies()) {
    seats.push_back({.kernel = kernel, .role = named->role});
  }
  return seats;
}

bool takes_part(const Contender& plugin, Op op) {
  switch (op) {
    case Op::gemm: return plugin.gemm != nullptr;
    case Op::linear: return plugin.gemm != nullptr || plugin.quantize != nullptr;
    case Op::quantize: return plugin.quantize != nullptr;
    case Op::dequantize: return plugin.dequantize != nullptr;
  }
  return false;
}

std::string target_refusal(const std::vector<int>& targets, int sm) {
  if (targets.empty() || std::count(targets.begin(), targets.end(), sm) > 0) return "";
  std::string names;
  for (const int target : targets) names += fmt::format("{}sm_{}", names.empty() ? "" : " or ", target);
  return fmt::format("the case is for {}, and this GPU is sm_{}", names, sm);
}

}  // namespace

std::vector<Seat> line_up(const Case& spec, const DeviceLimits& device, const std::vector<Contender>& plugins,
                          bool dependent_launch) {
  const std::vector<Seat> own = own_seats(spec, device, dependent_launch);
  std::vector<Seat> seats;
  for (const std::string& kernel : wanted_kernels(spec)) {
    for (const Seat& seat : seats_of(kernel, spec, own)) {
      const auto same_name = [&](const Seat& other) { return other.kernel == seat.kernel; };
      if (std::none_of(seats.begin(), seats.end(), same_name)) seats.push_back(seat);
    }
  }
  for (const Contender& plugin : plugins) {
    if (!takes_part(plugin, spec.op)) continue;
    Seat& seat = seats.emplace_back(Seat{.kernel = plugin.kernel, .role = Role::plugin, .plugin = &plugin});
    if (spec.op == Op::linear && plugin.gemm == nullptr) {
      seat.gemm = own.front().gemm;
      seat.refusal = own.front().refusal;
    }
  }
  if (seats.empty()) {
    seats.push_back({.kernel = spec.kernels.empty() ? kOwnKernel : spec.kernels.front(),
                     .refusal = fmt::format("none of the chosen kernels can {}", name_of(spec.op))});
  }

  std::string refusal = target_refusal(spec.target_sm, device.sm);
  if (spec.op == Op::linear && refusal.empty()) {
    const Offer<QuantizeVariant> pick = quantize_offers(x_problem(spec), device).front();
    for (Seat& seat : seats) seat.quantizer = pick.variant;
    refusal = pick.refusal;
  }
  if (!refusal.empty()) {
    for (Seat& seat : seats) seat.refusal = refusal;
  }
  return seats;
}

std::vector<std::string> row_kernels(const Case& spec, const DeviceLimits& device,
                                     const std::vector<Contender>& plugins) {
  std::vector<std::string> kernels;
  for (const Seat& seat : line_up(spec, device, plugins)) kernels.push_back(seat.kernel);
  return kernels;
}

const std::vector<NamedContender>& named_contenders() {
  static const std::vector<NamedContender> contenders = {
      {"fp8bench", Role::own, "our kernels, in the variant that the planner picks"},
      {"cublaslt", Role::cublaslt, "the baseline: cuBLASLt's fastest right configuration"},
      {"cublaslt-heuristic", Role::cublaslt_heuristic,
       "cuBLASLt's first suggestion, which an untuned program gets"},
      {"cublaslt-bf16", Role::cublaslt_bf16, "cuBLASLt on the unquantized operands, to show what FP8 gains"},
      {"cublaslt-control", Role::cublaslt_control, "the baseline again, to show the noise of a speedup"},
  };
  return contenders;
}

std::vector<OwnKernel> own_kernels() {
  // The GEMMs are in the order of GemmKernel.
  std::vector<OwnKernel> kernels = {{Op::gemm, "persistent"},
                                    {Op::gemm, "low-latency"},
                                    {Op::gemm, "portable"},
                                    {Op::quantize, "quantize"},
                                    {Op::dequantize, "dequantize"}};
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    OwnKernel& kernel = kernels[index];
    for (const Seat& seat : own_seats(Case{.op = kernel.op, .m = 1, .n = 1, .k = 1}, DeviceLimits{}, false)) {
      if (kernel.op != Op::gemm || seat.gemm.kernel == static_cast<GemmKernel>(index)) {
        kernel.variants.push_back(variant_name(seat));
      }
    }
  }
  return kernels;
}

void require_known_kernels(const std::vector<std::string>& kernels) {
  for (const std::string& kernel : kernels) {
    if (find_named(kernel) != nullptr) continue;
    std::vector<std::string> choices;
    bool known = false;
    for (const NamedContender& contender : named_contenders()) choices.emplace_back(contender.kernel);
    for (const OwnKernel& own : own_kernels()) {
      for (const std::string& variant : own.variants) {
        choices.push_back(kPinPrefix + variant);
        known = known || (is_pin(kernel) && pins(kernel, variant));
      }
    }
    if (!known) {
      throw InputError(
          fmt::format("no kernel matches '{}'; did you mean '{}'? `fp8bench info` lists them all", kernel,
                      nearest_choice(kernel, choices)));
    }
  }
}

}  // namespace fp8bench
