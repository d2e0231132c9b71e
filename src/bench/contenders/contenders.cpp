#include "bench/contenders/contenders.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/text/text.hpp"
#include "bench/contenders/cublaslt/contender.hpp"
#include "bench/contenders/ours.hpp"
#include "ops/operation.hpp"
#include "report/record/roles.hpp"

namespace fp8bench {
namespace {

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

// The case's kernels, and cuBLASLt where another needs it beside them.
std::vector<std::string> wanted_kernels(const Case& spec) {
  std::vector<std::string> kernels = spec.kernels;
  const bool control = std::count(kernels.begin(), kernels.end(), "cublaslt-control") > 0;
  if (control || (spec.tolerance && spec.tolerance->against == Against::cublaslt))
    kernels.emplace_back("cublaslt");
  return kernels;
}

std::string target_refusal(const std::vector<int>& targets, int sm) {
  if (targets.empty() || std::count(targets.begin(), targets.end(), sm) > 0) return "";
  std::string names;
  for (const int target : targets) names += fmt::format("{}sm_{}", names.empty() ? "" : " or ", target);
  return fmt::format("the case is for {}, and this GPU is sm_{}", names, sm);
}

std::vector<std::string> own_variants() {
  std::vector<std::string> variants;
  for (const Operation* operation : operations()) {
    for (const KernelFamily& family : operation->kernels())
      variants.insert(variants.end(), family.variants.begin(), family.variants.end());
  }
  return variants;
}

// Holds the row of a contender that will not run.
class Skipped : public Contender {
 public:
  using Contender::Contender;
  [[nodiscard]] bool takes(const Step& /*step*/) const override { return true; }
  [[nodiscard]] StepOffer offer(const OfferRequest& /*request*/) const override {
    return {.refusal = refusal};
  }
};

class CaseContenders {
 public:
  CaseContenders(const Case& spec, const LaunchOptions& options)
      : spec_(spec),
        options_(options),
        steps_(operation_named(spec.op).pipeline(spec).steps),
        refusal_(target_refusal(spec.target_sm, options.device.sm)) {}

  Contenders contenders(const Contenders& plugins, const std::shared_ptr<CublasLt>& library) {
    for (const std::string& kernel : wanted_kernels(spec_)) {
      if (kernel == Ours::kName) {
        add(std::make_shared<Ours>(kernel));
      } else if (is_pin(kernel)) {
        add_pinned(kernel);
      } else if (const NamedContender* named = find_named(kernel)) {
        add(std::make_shared<CublasLtContender>(kernel, named->role, library));
      }
    }
    for (const auto& plugin : plugins) {
      if (is_chosen(*plugin)) add(plugin);
    }
    if (found_.empty()) {
      const std::string name = spec_.kernels.empty() ? Ours::kName : spec_.kernels.front();
      add(std::make_shared<Skipped>(name, role_by_name(name), "none of the chosen kernels can " + spec_.op));
    }
    return found_;
  }

 private:
  // A plug-in joins unasked, but `kernels` may name some of its variants.
  [[nodiscard]] bool is_chosen(const Contender& plugin) const {
    std::vector<std::string> named = spec_.kernels;
    std::erase_if(named, [&](const std::string& name) {
      return without_plugin_variant(name) != without_plugin_variant(plugin.kernel);
    });
    return named.empty() ||
           std::ranges::any_of(named, [&](auto& name) { return names_plugin(name, plugin); });
  }

  void add(const std::shared_ptr<const Contender>& contender) {
    const auto same_name = [&](const auto& other) { return other->kernel == contender->kernel; };
    const auto is_taken = [&](const auto& step) {
      return contender->takes_whole(spec_.op) || contender->takes(*step);
    };
    if (std::any_of(found_.begin(), found_.end(), same_name) ||
        std::none_of(steps_.begin(), steps_.end(), is_taken))
      return;
    found_.push_back(refusal_.empty()
                         ? contender
                         : std::make_shared<Skipped>(contender->kernel, contender->role, refusal_));
  }

  // The matching variants of the last product, or else the last step, that can run it, or else one row that
  // says why none can.
  void add_pinned(const std::string& pin) {
    const auto ours = std::count_if(spec_.kernels.begin(), spec_.kernels.end(),
                                    [](const std::string& name) { return name.starts_with(Ours::kName); });
    // A lone pin takes the pick's place, so that the gate compares the two.
    const bool lone = ours == 1 && !is_wildcard(pin);
    const auto add_ours = [&](const std::string& name, const std::string& variant,
                              const std::string& why_not) {
      add(std::make_shared<Ours>(lone ? Ours::kName : name, variant, why_not));
    };
    const auto product =
        std::find_if(steps_.rbegin(), steps_.rend(), [](auto& step) { return step->facts().flop > 0; });
    std::vector<StepOffer> pinned =
        (product == steps_.rend() ? steps_.back() : *product)->own_offers(options_);
    std::erase_if(pinned, [&](const StepOffer& offer) { return !pins(pin, offer.variant); });
    if (pinned.empty()) return add_ours(pin, "", fmt::format("{} is no variant of {}", pin, spec_.op));
    const std::string& why_not = pinned.front().refusal;
    if (!why_not.empty() && is_wildcard(pin))
      return add_ours(pin, "", "no matching variant can run this case: " + why_not);
    for (const StepOffer& offer : pinned) {
      if (offer.refusal.empty() || !why_not.empty())
        add_ours(kPinPrefix + offer.variant, offer.variant, offer.refusal);
    }
  }

  const Case& spec_;
  const LaunchOptions& options_;
  Steps steps_;
  std::string refusal_;
  Contenders found_;
};

}  // namespace

bool names_plugin(const std::string& kernel, const Contender& plugin) {
  return kernel == plugin.kernel || kernel == without_plugin_variant(plugin.kernel) ||
         (is_plugin_variant(kernel) && glob_matches(kernel, plugin.kernel));
}

ContendersOf choose_contenders(const LaunchOptions& options, const Contenders& plugins) {
  return [=, library = std::make_shared<CublasLt>()](const Case& spec) {
    return CaseContenders(spec, options).contenders(plugins, library);
  };
}

const std::vector<NamedContender>& named_contenders() {
  using Role = Row::Role;
  static const std::vector<NamedContender> contenders = {
      {"fp8bench", Role::own, "our kernels, in the variant that the planner picks"},
      {"cublaslt", Role::baseline, "the baseline: cuBLASLt's fastest right configuration"},
      {"cublaslt-heuristic", Role::untuned, "cuBLASLt's first suggestion, which an untuned program gets"},
      {"cublaslt-bf16", Role::unquantized, "cuBLASLt on the unquantized operands, to show what FP8 gains"},
      {"cublaslt-control", Role::repeat, "the baseline again, to show the noise of a speedup"},
  };
  return contenders;
}

void require_known_kernels(const std::vector<std::string>& kernels) {
  for (const std::string& kernel : kernels) {
    if (find_named(kernel) != nullptr) continue;
    std::vector<std::string> choices;
    bool known = false;
    for (const NamedContender& contender : named_contenders()) choices.emplace_back(contender.kernel);
    for (const std::string& variant : own_variants()) {
      choices.push_back(kPinPrefix + variant);
      known = known || (is_pin(kernel) && pins(kernel, variant));
    }
    if (!known) {
      throw InputError(fmt::format("no kernel matches '{}'{} `fp8bench info` lists them all", kernel,
                                   did_you_mean(likely_choice(kernel, choices))));
    }
  }
}

}  // namespace fp8bench
