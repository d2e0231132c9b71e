#include "bench/contenders/cublaslt/choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/os/clock.hpp"
#include "bench/contenders/cublaslt/search.hpp"

namespace fp8bench {
namespace {

constexpr double kSearchGpuS = 1.2;
// The first launch of a configuration loads its code, for 3 ms, so a process's first search is the longest.
constexpr double kSearchWallS = 5;

class Chooser : public Trials {
 public:
  Chooser(const ConfigSpace& space, const OfferRequest& request)
      : space_(space), request_(request), tuner_(request.tuner) {}

  StepOffer choose() {
    if (const auto pinned = if_right(parse_config_name(request_.pinned))) return space_.offer_of(*pinned);
    if (request_.effort != Effort::search) return from_heuristic();
    std::optional<CublasLtConfig> winner = if_right(space_.winners.find(space_.problem));
    if (!winner) winner = search();
    if (!winner) return from_heuristic();
    StepOffer offer = space_.offer_of(*winner);
    offer.forget = [winners = space_.winners, problem = space_.problem] { winners.forget(problem); };
    return offer;
  }

  std::vector<double> time(const std::vector<CublasLtConfig>& configs) override {
    return tuner_.rough_times(offers_of(configs), space_.offer_of(suggested_.front()));
  }
  bool is_right(const CublasLtConfig& config) override { return tuner_.is_right(space_.offer_of(config)); }
  [[nodiscard]] double spent() const override {
    return std::max(tuner_.gpu_s() / kSearchGpuS, (steady_seconds() - began_s_) / kSearchWallS);
  }

 private:
  std::optional<CublasLtConfig> if_right(const std::optional<CublasLtConfig>& config) {
    return config && space_.choices.accepts(*config) && is_right(*config) ? config : std::nullopt;
  }

  [[nodiscard]] std::vector<StepOffer> offers_of(const std::vector<CublasLtConfig>& configs) const {
    std::vector<StepOffer> offers(configs.size());
    std::transform(configs.begin(), configs.end(), offers.begin(), space_.offer_of);
    return offers;
  }

  std::optional<CublasLtConfig> search() {
    const bool disturbed = tuner_.finds_another_process();
    std::vector<CublasLtConfig> finalists = search_configs(space_.choices, *this);
    // A rough time must not cost the heuristic's own pick its place.
    if (std::count(finalists.begin(), finalists.end(), suggested_.front()) == 0)
      finalists.push_back(suggested_.front());
    for (const StepOffer& finalist : tuner_.ranked(offers_of(finalists))) {
      const std::optional<CublasLtConfig> winner = parse_config_name(finalist.variant);
      if (!winner || !tuner_.stays_right(finalist)) continue;
      if (!disturbed && !tuner_.finds_another_process()) space_.winners.keep(space_.problem, *winner);
      return winner;
    }
    return std::nullopt;
  }

  StepOffer from_heuristic() {
    std::vector<StepOffer> offers = offers_of(suggested_);
    const bool timed = request_.effort >= Effort::time;
    if (timed && offers.size() > 1) {
      if (std::vector<StepOffer> sorted = tuner_.ranked(offers); !sorted.empty()) offers = std::move(sorted);
    }
    std::size_t place = 0;
    while (place + 1 < offers.size() && !tuner_.is_right(offers[place])) ++place;
    StepOffer& offer = offers[place];
    if (place > 0)
      offer.notes.push_back(fmt::format("{} candidates before this one failed the check", place));
    if (timed && request_.method.cublaslt_search)
      offer.notes.emplace_back("the search failed, so this is one of the heuristic's candidates");
    return offer;
  }

  const ConfigSpace& space_;
  const OfferRequest& request_;
  Tuner& tuner_;
  std::vector<CublasLtConfig> suggested_ = space_.choices.suggested();
  double began_s_ = steady_seconds();
};

}  // namespace

StepOffer choose_config(const ConfigSpace& space, const OfferRequest& request) {
  return Chooser(space, request).choose();
}

}  // namespace fp8bench
