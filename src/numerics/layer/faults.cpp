#include "numerics/layer/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/names.hpp"
#include "numerics/backend/jobs.hpp"
#include "numerics/judge/fused_ways.hpp"

namespace fp8bench {
namespace {

// A place among the scales of all experts.
struct ScalePlace {
  int64_t expert;
  int64_t row;
  int64_t column;
};

struct ScaleSlip {
  const char* cause;
  const char* words;
  ScalePlace (*source)(ScalePlace at, ScalePlace count);
};

// clang-format off
constexpr ScaleSlip kScaleSlips[] = {
    {"k_block_scale", "each K block has the scale of block 0",
     [](ScalePlace at, ScalePlace) { return ScalePlace{at.expert, at.row, 0}; }},
    {"k_block_scale", "each K block has the scale of the last block",
     [](ScalePlace at, ScalePlace count) { return ScalePlace{at.expert, at.row, count.column - 1}; }},
    {"k_block_scale", "each K block has the scale of the block before it",
     [](ScalePlace at, ScalePlace) { return ScalePlace{at.expert, at.row, larger<int64_t>(at.column - 1, 0)}; }},
    {"k_block_scale", "each K block has the scale of the block after it",
     [](ScalePlace at, ScalePlace count) { return ScalePlace{at.expert, at.row, (at.column + 1) % count.column}; }},
    {"k_block_scale", "each K block has the scale of the block of half its index",
     [](ScalePlace at, ScalePlace) { return ScalePlace{at.expert, at.row, at.column / 2}; }},
    {"row_scale", "all rows have the scales of the first",
     [](ScalePlace at, ScalePlace) { return ScalePlace{at.expert, 0, at.column}; }},
    {"row_scale", "the second half of the rows has the scales of the first half",
     [](ScalePlace at, ScalePlace count) { return ScalePlace{at.expert, at.row % ceil_div(count.row, 2), at.column}; }},
    {"scales_transposed", "the scales are read column by column",
     [](ScalePlace at, ScalePlace count) {
       const int64_t index = at.column * count.row + at.row;
       return ScalePlace{at.expert, index / count.column, index % count.column};
     }},
    {"wrong_expert", "every expert has the scales of expert 0",
     [](ScalePlace at, ScalePlace) { return ScalePlace{0, at.row, at.column}; }},
    {"wrong_expert", "every expert has the scales of the next",
     [](ScalePlace at, ScalePlace count) { return ScalePlace{(at.expert + 1) % count.expert, at.row, at.column}; }},
};
// clang-format on

struct Weights {
  const char* name;
  ScaledMatrix ExpertMatrices::*matrix;
  Matrix ExpertMatrices::*bias;
  bool LayerFlaws::*input_has_first_scale;
  LayerStage stage;
};

constexpr Weights kBothWeights[] = {{"w_gate_up", &ExpertMatrices::gate_up, &ExpertMatrices::gate_up_bias,
                                     &LayerFlaws::x_has_first_scale, LayerStage::start},
                                    {"w_down", &ExpertMatrices::down, &ExpertMatrices::down_bias,
                                     &LayerFlaws::h_has_first_scale, LayerStage::down}};

class FaultList {
 public:
  FaultList(Backend& backend, const LayerInputs& inputs) : backend_(backend), inputs_(inputs) {}

  std::vector<LayerFault> all(const Claim& claim) && {
    add_activations(claim);
    inputs_.norm_weight ? add_norms() : add_routings();
    for (const Weights& weights : kBothWeights) {
      add_scale_slips(weights);
      add_lost_terms(weights);
    }
    if (inputs_.weights.front().gate_up_bias.data != nullptr &&
        inputs_.weights.front().down_bias.data != nullptr) {
      add("bias_missing", "both biases were left out", LayerStage::start, [](LayerInputs& layer) {
        for (ExpertMatrices& expert : layer.weights) expert.gate_up_bias = expert.down_bias = {};
      });
    }
    return std::move(faults_);
  }

 private:
  void add(std::string cause, std::string sentence, LayerStage stage,
           const std::function<void(LayerInputs&)>& change) {
    faults_.push_back({std::move(cause), std::move(sentence), stage, [change](LayerInputs& layer) {
                         change(layer);
                         return nullptr;
                       }});
  }

  void add_function(const char* cause, const std::string& name, LayerStage stage, const Fusion& fusion) {
    add(cause, fmt::format("it was computed with {}", name), stage,
        [fusion](LayerInputs& layer) { layer.fusion = fusion; });
  }

  void add_activations(const Claim& claim) {
    const Fusion& right = inputs_.fusion;
    std::vector<FusionFault> others = faults_of(Producer::swiglu, right);
    for (const Fusion& fusion : open_fusions(Producer::swiglu, right, claim)) {
      if (fusion.activation != right.activation && fusion.gate_layout != right.gate_layout)
        others.push_back({"other_activation", fusion});
    }
    for (const auto& [cause, fusion] : others) {
      add_function(cause,
                   fusion.swiglu_limit != right.swiglu_limit
                       ? "no clamp"
                       : fmt::format("activation {} and gate_layout {}", name_of(fusion.activation),
                                     name_of(fusion.gate_layout)),
                   LayerStage::activation, fusion);
    }
  }

  void add_norms() {
    constexpr double kLeastChange = 0.004;
    const Fusion& right = inputs_.fusion;
    const OwnedMatrix means = allocate_matrix(backend_, Element::fp32, inputs_.x.rows, 1);
    backend_.run({MeanSquareJob{{Producer::rmsnorm, right, inputs_.x, {}, inputs_.residual}, means.view}});
    const double least =
        std::ranges::min(fetch<float>(backend_, means.view.data, inputs_.x.rows)) + right.epsilon;
    for (const auto& [cause, fusion] : faults_of(Producer::rmsnorm, right)) {
      if (fusion.norm == right.norm && std::fabs(fusion.epsilon - right.epsilon) < kLeastChange * least)
        continue;
      add_function(cause, fmt::format("norm {} and epsilon {}", name_of(fusion.norm), fusion.epsilon),
                   LayerStage::start, fusion);
    }
    if (!right.residual) return;
    add("residual_missing", "the residual was left out of the norm", LayerStage::start,
        [](LayerInputs& layer) { layer.fusion.residual = false; });
  }

  void add_routings() {
    Fusion other = inputs_.fusion;
    other.router_weight =
        other.router_weight == RouterWeight::input ? RouterWeight::output : RouterWeight::input;
    add_function("router_weight", fmt::format("the router's weight on the {}", name_of(other.router_weight)),
                 LayerStage::start, other);
    add("router_weight", "the router's weight multiplied both the input and the output", LayerStage::start,
        [](LayerInputs& layer) { layer.flaws.weighs_both = true; });
    if (inputs_.weights.front().down_bias.data != nullptr &&
        inputs_.fusion.router_weight == RouterWeight::output) {
      add("bias_unweighted", "w_down_bias was added for each pick, without the router's weight",
          LayerStage::down, [](LayerInputs& layer) { layer.flaws.down_bias_unweighted = true; });
    }
    if (!inputs_.picks.expert_map.empty()) {
      add("expert_map_ignored", "the ids were taken for this GPU's experts, without expert_map",
          LayerStage::start, [](LayerInputs& layer) { layer.picks.expert_map.clear(); });
    }
    if (inputs_.weights.size() < 2) return;
    add("wrong_expert", "each pick went to the next expert", LayerStage::start, [](LayerInputs& layer) {
      std::rotate(layer.weights.begin(), layer.weights.begin() + 1, layer.weights.end());
    });
  }

  void add_lost_terms(const Weights& weights) {
    const ExpertMatrices& first = inputs_.weights.front();
    if ((first.*weights.bias).data != nullptr) {
      add("bias_missing", fmt::format("{}_bias was left out", weights.name), weights.stage,
          [weights](LayerInputs& layer) {
            for (ExpertMatrices& expert : layer.weights) expert.*weights.bias = {};
          });
    }
    const int64_t k = (first.*weights.matrix).values.columns;
    const int64_t kept = (k - 1) / kScaleBlock * kScaleBlock;
    if (kept == 0) return;
    add("k_tail_dropped", fmt::format("the last {} elements of {}'s K were left out", k - kept, weights.name),
        weights.stage, [=](LayerInputs& layer) {
          for (ExpertMatrices& expert : layer.weights) (expert.*weights.matrix).values.columns = kept;
        });
    if (!inputs_.activations.fp8.scaling.varies_by_column()) return;
    add("k_block_scale", fmt::format("each K block of {}'s input has the scale of block 0", weights.name),
        weights.stage, [weights](LayerInputs& layer) { layer.flaws.*weights.input_has_first_scale = true; });
  }

  void add_scale_slips(const Weights& weights) {
    const Extent grid = (inputs_.weights.front().*weights.matrix).scales.extent();
    const ScalePlace count{std::ssize(inputs_.weights), grid.rows, grid.columns};
    std::vector<std::vector<float>> tried(1);
    for (const ExpertMatrices& expert : inputs_.weights) {
      const OwnedMatrix own = pick(backend_, (expert.*weights.matrix).scales, Lattice::over(grid.rows),
                                   Lattice::over(grid.columns));
      for (int64_t at = 0; at < own.view.size(); ++at) tried.front().push_back(own.view.at(0, at));
    }
    for (const ScaleSlip& slip : kScaleSlips) {
      std::vector<float> scales(tried.front().size());
      for (int64_t at = 0; at < std::ssize(scales); ++at) {
        const ScalePlace from = slip.source(
            {at / grid.columns / grid.rows, at / grid.columns % grid.rows, at % grid.columns}, count);
        scales[at] = tried.front()[(from.expert * grid.rows + from.row) * grid.columns + from.column];
      }
      if (std::ranges::count(tried, scales) > 0) continue;
      tried.push_back(scales);
      const auto apply = [=, &backend = backend_](LayerInputs& layer) {
        std::shared_ptr<const float> placed = put(backend, scales);
        for (int64_t expert = 0; expert < count.expert; ++expert) {
          (layer.weights[expert].*weights.matrix).scales = dense_matrix(
              placed.get() + expert * grid.rows * grid.columns, Element::fp32, grid.rows, grid.columns);
        }
        return placed;
      };
      faults_.push_back(
          {slip.cause, fmt::format("in {}, {}", weights.name, slip.words), weights.stage, apply});
    }
  }

  Backend& backend_;
  const LayerInputs& inputs_;
  std::vector<LayerFault> faults_;
};

}  // namespace

std::vector<LayerFault> layer_faults(Backend& backend, const LayerInputs& inputs, const Claim& claim) {
  return FaultList(backend, inputs).all(claim);
}

}  // namespace fp8bench
