#include "commands/advise/errors.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text/text.hpp"
#include "formats/tensors/tensor.hpp"
#include "formats/weights/real_verdict.hpp"
#include "formats/weights/token_errors.hpp"

namespace fp8bench::advise {
namespace {

constexpr std::size_t kWorstLayers = 10;

class ErrorPool {
 public:
  void add(const std::string& layer, const TokenErrors& errors) {
    layers_.push_back({layer, errors.median(), errors.p99()});
    all_.sorted.insert(all_.sorted.end(), errors.sorted.begin(), errors.sorted.end());
    all_.sampled |= errors.sampled;
  }

  [[nodiscard]] std::size_t matrices() const { return layers_.size(); }

  Errors summary() && {
    std::sort(all_.sorted.begin(), all_.sorted.end());
    std::stable_sort(layers_.begin(), layers_.end(),
                     [](const LayerError& left, const LayerError& right) { return left.p99 > right.p99; });
    Errors errors{all_.median(), all_.p99(), all_.sampled, std::ssize(layers_), std::move(layers_)};
    errors.worst.resize(std::min(errors.worst.size(), kWorstLayers));
    return errors;
  }

 private:
  TokenErrors all_;
  std::vector<LayerError> layers_;
};

}  // namespace

void add_errors(Advice& advice, const std::vector<Case>& cases,
                const std::function<void(std::size_t)>& starting) {
  std::vector<ErrorPool> pools(advice.lines.size());
  std::set<std::string> layers;
  std::set<std::string> destroyed;
  bool misscaled = false;
  std::map<std::pair<Mode, int64_t>, TokenErrors> known;  // of the latest layer, by batch
  for (std::size_t index = 0; index < cases.size(); ++index) {
    starting(index);
    const Case& spec = cases[index];
    const std::string layer = spec.weights ? spec.weights->name : spec.layer.value_or(Layer{}).name;
    if (layers.insert(layer).second) known.clear();
    if (misscales_generated_x(spec)) {
      misscaled = true;
      continue;
    }
    // Without a checkpoint's own, a static scale is the dynamic one of all the tokens.
    const Mode mode = mode_of(spec);
    const Mode same_as = mode == Mode::calibrated && !advice.fp8_weights ? Mode::tensor : mode;
    for (std::size_t at = 0; at < pools.size(); ++at) {
      const Line& line = advice.lines[at];
      if (line.mode != mode) continue;
      // Only a dynamic scale for all of x depends on which tokens share a pass.
      const int64_t batch = line.mode == Mode::tensor ? std::min(line.tokens, spec.m) : spec.m;
      const auto [errors, is_new] = known.try_emplace({same_as, batch});
      if (is_new) {
        // The others that this mode needs share the weights and the unquantized product.
        std::set<int64_t> needed{batch};
        for (const Line& other : advice.lines) {
          if (other.mode == Mode::tensor && same_as == Mode::tensor)
            needed.insert(std::min(other.tokens, spec.m));
        }
        const std::vector<int64_t> batches(needed.begin(), needed.end());
        Case alike = spec;
        if (same_as != mode) alike.scale_source = ScaleSource::dynamic;
        const std::vector<TokenErrors> found = token_errors(alike, batches);
        for (std::size_t each = 0; each < batches.size(); ++each)
          known[{same_as, batches[each]}] = found[each];
      }
      if (!std::isfinite(errors->second.sorted.back())) destroyed.insert(layer);
      pools[at].add(layer, errors->second);
    }
  }
  for (std::size_t at = 0; at < pools.size(); ++at) {
    if (pools[at].matrices() == layers.size()) advice.lines[at].errors = std::move(pools[at]).summary();
  }
  if (misscaled) {
    advice.notes.emplace_back(
        "`static` has no errors: the checkpoint's input scales were made for real activations; give "
        "--activations");
  }
  if (destroyed.empty()) return;
  advice.ruling = std::max(advice.ruling, Ruling::undecided);
  advice.problems.push_back(fmt::format("Outputs are NaN or infinite in {}, such as {}",
                                        counted(destroyed.size(), "layer"), quoted_text(*destroyed.begin())));
}

}  // namespace fp8bench::advise
