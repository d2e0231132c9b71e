// Asks for an offer for a case's last step, without a GPU.
#pragma once

#include <algorithm>
#include <functional>

#include "bench/runner/contender.hpp"
#include "ops/operation.hpp"

namespace fp8bench::test {

// Its tuner goes by the offers' names.
struct Asked : Tuner {
  explicit Asked(const Case& asked = {}) : spec(asked), pipeline(operation_named(spec.op).pipeline(spec)) {}

  OfferRequest request(const Step& step) {
    return {step, tensors, gpu, method, {}, effort, pinned, nullptr, *this, spec, pipeline};
  }
  OfferRequest request() { return request(*pipeline.steps.back()); }
  StepOffer offer_of(const Contender& contender) { return contender.offer(request()); }

  bool is_right(const StepOffer& offer) override { return right(offer.variant); }
  bool stays_right(const StepOffer& offer) override { return right(offer.variant) && offer.variant != racy; }
  std::vector<double> rough_times(const std::vector<StepOffer>& offers,
                                  const StepOffer& /*reference*/) override {
    std::vector<double> times(offers.size());
    std::transform(offers.begin(), offers.end(), times.begin(),
                   [&](auto& offer) { return time(offer.variant); });
    trials += offers.size();
    return times;
  }
  std::vector<StepOffer> ranked(const std::vector<StepOffer>& offers) override {
    std::vector<StepOffer> sorted = offers;
    std::sort(sorted.begin(), sorted.end(),
              [&](auto& a, auto& b) { return time(a.variant) < time(b.variant); });
    return sorted;
  }
  [[nodiscard]] double gpu_s() const override { return 0; }
  bool finds_another_process() override { return disturbed; }

  Case spec;
  Pipeline pipeline;
  Tensors tensors;
  Gpu gpu;
  TimingMethod method;
  Effort effort = Effort::search;
  std::string pinned;
  std::function<double(const std::string&)> time;
  std::function<bool(const std::string&)> right = [](const std::string&) { return true; };
  std::string racy;
  bool disturbed = false;
  std::size_t trials = 0;
};

}  // namespace fp8bench::test
