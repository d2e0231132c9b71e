// Reads another program's whole layer.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"
#include "kernels/routing/problem.hpp"
#include "ops/gemm/stored.hpp"
#include "ops/layer/layer.hpp"

namespace fp8bench {
namespace {

class LayerReader {
 public:
  LayerReader(DumpReader& dump, const Claim& claim) : dump_(dump), claim_(claim) {}

  Reading read(const std::string& op, bool has_experts) && {
    spec_.op = op;
    read_weights(has_experts);
    read_x();
    const std::string because_of = fmt::format("x [{}, {}]", spec_.m, spec_.k);
    spec_.dtype = wide_type_of(take("out", spec_.m, spec_.k, because_of).type);
    has_experts ? read_picks(because_of) : read_norm(because_of);
    const bool has_static_scales = read_activation_scales();
    reading_.evident_keys = {"residual", "experts", "top_k"};
    reading_.advice_if_weak = "Check with more tokens, or a wider layer";
    if (spec_.m * spec_.k == 0) return std::move(reading_);
    Case of_step = spec_;
    if (has_static_scales) of_step.scale_source = ScaleSource::calibrated;
    // Picks beyond the file's experts are of other GPUs'.
    if (has_experts) of_step.mixture.top_k = std::min(spec_.mixture.top_k, spec_.mixture.experts);
    reading_.judge_as(of_step);
    return std::move(reading_);
  }

 private:
  Matrix take(const std::string& name, int64_t rows, int64_t columns, const std::string& because_of) {
    const Matrix matrix = dump_.wide(name, rows, columns, because_of);
    reading_.tensors.bind(name, matrix);
    return matrix;
  }

  void read_weights(bool has_experts) {
    const Tensor& gate_up = dump_.fp8(kGateUpWeights);
    const Tensor& down = dump_.fp8(kDownWeights);
    const std::vector<int64_t>& shape = gate_up.shape;
    // Without a gate, the first weights have as many rows as the second have columns.
    const bool has_no_gate =
        claim_.activation ? claim_.activation == Activation::relu2
                          : shape.size() >= 2 && shape.end()[-2] > 0 && shape.end()[-2] == down.columns();
    if (has_no_gate) spec_.fusion.activation = Activation::relu2;
    const int inputs = spec_.fusion.activation_inputs();
    if (shape.size() != (has_experts ? 3U : 2U) || shape.end()[-2] % inputs != 0) {
      throw InputError(fmt::format("{} must be [{}{}N, K]", gate_up.describe(), has_experts ? "E, " : "",
                                   has_no_gate ? "" : "2"));
    }
    spec_.n = shape.end()[-2] / inputs;
    spec_.k = shape.back();
    std::vector<int64_t> of_down{spec_.k, spec_.n};
    if (has_experts) of_down.insert(of_down.begin(), shape.front());
    if (down.shape != of_down)
      throw InputError(fmt::format("{} must be [{}], to go with {}", down.describe(),
                                   fmt::join(of_down, ", "), gate_up.describe()));
    spec_.mixture.experts = has_experts ? count_experts(gate_up) : 0;
    const auto readings_of = [&](const Tensor& values) {
      return read_factor(dump_, values.name, claimed_granularities(claim_).second, claim_, false,
                         has_experts ? "expert" : "")
          .front();
    };
    const ScaleReadings gate_ups = readings_of(gate_up);
    const ScaleReadings downs = readings_of(down);
    // Small matrices' scales can have several readings, so the two agree on one if they can.
    const auto scaling = [](const StoredOperand& it) { return it.operand.scaling; };
    const auto shared = std::ranges::find_first_of(gate_ups, downs, {}, scaling, scaling);
    const bool agree = shared != gate_ups.end();
    const StoredOperand& first = agree ? *shared : gate_ups.front();
    reading_.bind(gate_up.name, gate_up.name + "_scale", first);
    reading_.bind(down.name, down.name + "_scale",
                  agree ? *std::ranges::find(downs, scaling(first), scaling) : downs.front());
    for (const Tensor* weights : {&gate_up, &down}) {
      if (!dump_.has(weights->name + "_bias")) continue;
      take(weights->name + "_bias", std::max(spec_.mixture.experts, 1), weights->shape.end()[-2],
           weights->describe());
      spec_.bias = true;
    }
    spec_.weight_format = *gate_up.fp8_format();
    spec_.weight_granularity = factor_granularity(first.operand);
  }

  // Some layers take x in FP8. Quantizing its values again changes none.
  void read_x() {
    spec_.m = dump_.rows("x");
    const std::string because_of = fmt::format("the weights' K of {}", spec_.k);
    if (!dump_.is_fp8("x")) {
      take("x", spec_.m, spec_.k, because_of);
      return;
    }
    const Tensor& values = dump_.fp8("x");
    if (values.columns() != spec_.k)
      throw InputError(
          fmt::format("{} must be [{}, {}], to go with {}", values.describe(), spec_.m, spec_.k, because_of));
    const StoredOperand x =
        read_factor(dump_, "x", claimed_granularities(claim_).first, claim_).front().front();
    const OwnedMatrix wide = allocate_matrix(dump_.home(), Element::fp32, spec_.m, spec_.k);
    dequantize(dump_.home(), x.view(), wide.view);
    reading_.tensors.bind("x", wide);
    x_granularity_ = factor_granularity(x.operand);
    spec_.format = *values.fp8_format();
  }

  void read_norm(const std::string& because_of) {
    take("weight", 1, spec_.k, because_of);
    spec_.fusion.residual = dump_.has("residual") || dump_.has("residual_out");
    if (spec_.fusion.residual) take("residual", spec_.m, spec_.k, because_of);
    if (dump_.has("residual_out")) take("residual_out", spec_.m, spec_.k, because_of);
  }

  void read_picks(const std::string& because_of) {
    const int64_t top_k = dump_.columns("topk_ids");
    if (top_k > kMaxTopK)
      throw InputError(
          fmt::format("topk_ids has {} picks for each token, over the limit of {}", top_k, kMaxTopK));
    const OwnedMatrix picks = dump_.integers("topk_ids", spec_.m, top_k, because_of);
    std::vector<std::int32_t> ids = fetch<std::int32_t>(dump_.home(), picks.view.data, picks.view.size());
    if (const auto least = std::ranges::min_element(ids); least != ids.end() && *least < -1)
      throw InputError(fmt::format("topk_ids holds {}; an id is an expert's, or -1 for none", *least));
    reading_.tensors.bind("topk_ids", picks);
    take("topk_weights", spec_.m, top_k, "topk_ids");
    spec_.mixture.top_k = static_cast<int>(top_k);
    const int experts = spec_.mixture.experts;
    if (dump_.has("expert_map")) read_expert_map(ids);
    if (const auto others = std::ranges::count_if(ids, [&](int id) { return id < 0 || id >= experts; });
        others > 0) {
      reading_.notes.push_back(fmt::format(
          "{} of the {} picks are of none of the {} experts, and add nothing", others, ids.size(), experts));
    }
  }

  // Turns the ids into this GPU's experts.
  void read_expert_map(std::vector<std::int32_t>& ids) {
    const int64_t count = dump_.rows("expert_map") * dump_.columns("expert_map");
    const OwnedMatrix stored = dump_.integers("expert_map", 1, count, "");
    const std::vector<std::int32_t> map = fetch<std::int32_t>(dump_.home(), stored.view.data, count);
    for (const std::int32_t expert : map) {
      if (expert >= -1 && expert < spec_.mixture.experts) continue;
      throw InputError(fmt::format("expert_map holds {}; it must be one of the {} experts, or -1", expert,
                                   spec_.mixture.experts));
    }
    for (std::int32_t& id : ids) {
      if (id >= count)
        throw InputError(fmt::format("topk_ids holds {}, but expert_map has {} entries", id, count));
      if (id >= 0) id = map[id];
    }
    reading_.tensors.bind("expert_map", stored);
  }

  // Activations are taken to be quantized as is usual beside such weights. Returns whether a scale is static.
  bool read_activation_scales() {
    if (dump_.has("x_scale") && !x_granularity_) take("x_scale", 1, 1, "its being a static scale");
    if (dump_.has("h_scale")) take("h_scale", 1, 1, "its being a static scale");
    const bool is_static = reading_.tensors.has("x_scale") || reading_.tensors.has("h_scale");
    const Granularity usual = is_static ? Granularity::tensor : spec_.weight_granularity;
    const Granularity own = claim_.granularity.value_or(x_granularity_.value_or(usual));
    if (claim_.activation_format == Fp8Format::e4m3fnuz)
      throw InputError("no GPU that fp8bench models multiplies e4m3fnuz");
    if (own == Granularity::column) throw InputError("a layer's activations have no column scales");
    if (is_static && own != Granularity::tensor)
      throw InputError(fmt::format("static scales go with granularity tensor, not {}", name_of(own)));
    spec_.granularity = pairs_freely(own) ? own : is_mx(own) ? Granularity::mx : Granularity::block;
    spec_.format = claim_.activation_format.value_or(spec_.format);
    return is_static;
  }

  DumpReader& dump_;
  const Claim& claim_;
  Reading reading_;
  Case& spec_ = reading_.spec;
  std::optional<Granularity> x_granularity_;  // where x is stored in FP8
};

}  // namespace

std::vector<Reading> LayerOperation::read(DumpReader& dump, const Claim& claim) const {
  if (claim.op ? claim.op != name : !recognizes(dump)) return {};
  return {LayerReader(dump, claim).read(name, has_experts_)};
}

}  // namespace fp8bench
