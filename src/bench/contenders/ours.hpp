// Our own kernels.
#pragma once

#include <algorithm>

#include "bench/runner/contender.hpp"

namespace fp8bench {

class Ours : public Contender {
 public:
  static constexpr const char* kName = "fp8bench";

  // A step runs the `pinned` variant if it has one of that name, and else the planner's pick. Nothing is
  // fused where one is pinned.
  explicit Ours(const std::string& name, std::string pinned = "", std::string why_not = "")
      : Contender(name, name == kName ? Row::Role::own : Row::Role::variant, std::move(why_not)),
        pinned_(std::move(pinned)) {}

  [[nodiscard]] bool takes(const Step& /*step*/) const override { return true; }

  [[nodiscard]] StepOffer offer(const OfferRequest& request) const override {
    if (pinned_.empty()) return request.pipeline.picked_offer(request.step, request.options);
    const std::vector<StepOffer> offers = request.step.own_offers(request.options);
    const auto found =
        std::find_if(offers.begin(), offers.end(), [&](auto& it) { return it.variant == pinned_; });
    return found == offers.end() ? offers.front() : *found;
  }

 private:
  std::string pinned_;
};

}  // namespace fp8bench
