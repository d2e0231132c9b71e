#include "config/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/text.hpp"
#include "config/model_attention.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"

namespace fp8bench::config {
namespace {

class ModelReader : public AttentionBuilder {
 public:
  using AttentionBuilder::AttentionBuilder;

  Model read() && {
    read_fusion();
    using AddPart = void (ModelReader::*)();
    for (const AddPart add_part : std::array<AddPart, 3>{
             &ModelReader::add_attention, &ModelReader::add_dense_mlp, &ModelReader::add_experts}) {
      for (block_ = 0; block_ < fields_.blocks(); ++block_) {
        fields_.enter_block(block_);
        (this->*add_part)();
      }
    }
    fields_.enter_block(std::nullopt);
    if (const int64_t width = block_input_width(); width > 0)
      add("inputs", Side::sliced({share("hidden_size_per_layer_input", fields_.blocks())}), hidden());
    if (!fields_.defaults_taken().empty()) {
      model_.notes.push_back(fmt::format("takes {}'s defaults for what its config leaves out: {}",
                                         family_.model_type, joined(fields_.defaults_taken())));
    }
    if (!cut_.empty()) {
      model_.notes.push_back(
          fmt::format("at tp {} has slices that cut a 128-block, so engines cannot shard block-scaled "
                      "weights that way: {}",
                      tp_, joined(cut_)));
    }
    return std::move(model_);
  }

 private:
  bool has_experts() {
    switch (family_.experts.sparsity) {
      case Sparsity::none: return false;
      case Sparsity::all: return true;
      case Sparsity::beside_dense: return fields_.flag("enable_moe_block");
      case Sparsity::stepped:
        return !fields_.lists("mlp_only_layers", block_).value_or(false) &&
               ends_period(fields_.optional("decoder_sparse_step").value_or(1)) &&
               fields_.optional("num_experts", 0) > 0;
      case Sparsity::interleaved:
        return fields_.lists("moe_layers", block_)
            .value_or(ends_period(fields_.optional("interleave_moe_layer_step").value_or(1)));
      case Sparsity::by_pattern: return only_part() == 'E';
      case Sparsity::after_dense: break;
    }
    if (const auto kind = fields_.kind("mlp_layer_types", block_, {"sparse", "dense"})) return kind == 0;
    if (const Node* listed = fields_.given("moe_layer_freq");
        listed != nullptr && listed->kind == Node::Kind::list)
      return fields_.kind("moe_layer_freq", block_, {"1", "0"}) == 0;
    return block_ >= fields_.optional("first_k_dense_replace", 0).value_or(0) &&
           block_ % fields_.optional("moe_layer_freq").value_or(1) == 0;
  }

  // `prefix` is that of its two GEMMs.
  void add_mlp(const std::string& prefix, int64_t width, ModelLayer whole,
               std::optional<int64_t> latent = {}) {
    const bool has_gate = model_.fusion.activation_inputs() == 2;
    whole.part = Part::mlp;
    whole.n = width;
    whole.k = latent.value_or(hidden());
    add(prefix + (has_gate ? "gate_up" : "up"), Side::sliced({width, has_gate ? width : 0}), whole.k, whole);
    add(prefix + "down", whole.k, Side::sliced({width}), whole);
    count_layer(model_.mlps, std::move(whole));
  }

  void add_dense_mlp() {
    const Sparsity sparsity = family_.experts.sparsity;
    if (sparsity != Sparsity::beside_dense && has_experts()) return;
    if (sparsity == Sparsity::by_pattern && only_part() != '-') return;
    if (family_.default_of("dense_intermediate_size"))
      return add_mlp("", share("dense_intermediate_size"), {"mlp"});
    if (reuses_keys() && fields_.flag("use_double_wide_mlp"))
      return add_mlp("wide_", share("intermediate_size", 2), {"wide_mlp"});
    add_mlp("", share(sparsity == Sparsity::interleaved ? "intermediate_size_mlp" : "intermediate_size"),
            {"mlp"});
  }

  void add_experts() {
    if (!has_experts()) return;
    const bool interleaved = family_.experts.sparsity == Sparsity::interleaved;
    const std::string_view width =
        family_.experts.moe_intermediate_size == 0 && family_.experts.sparsity != Sparsity::beside_dense
            ? "intermediate_size"
            : "moe_intermediate_size";
    const int64_t experts = fields_.size("num_experts");
    const int64_t chosen = fields_.size("num_experts_per_tok");
    if (chosen > experts)
      fields_.fail(fmt::format("num_experts_per_tok is {}, but there are {} experts", chosen, experts));
    const std::optional<int64_t> latent = fields_.optional("moe_latent_size");
    if (latent) add("latent_down", *latent, hidden());
    add_mlp("expert_", share_among(expert_tp_, width),
            {.name = "experts", .experts = experts, .experts_per_token = chosen}, latent);
    if (latent) add("latent_up", hidden(), *latent);
    if (fields_.optional("shared_expert_intermediate_size", 0) > 0) {
      add_mlp("shared_", share("shared_expert_intermediate_size"), {"shared"});
    } else if (const int64_t shared = interleaved ? 1 : fields_.optional("n_shared_experts", 0).value_or(0);
               shared > 0) {
      add_mlp("shared_", share(width, shared), {"shared"});
    }
  }

  void read_fusion() {
    Fusion& fusion = model_.fusion;
    fusion.residual = true;
    fusion.epsilon = static_cast<float>(fields_.number("rms_norm_eps").value_or(family_.sizes.rms_norm_eps));
    fusion.norm = family_.norm;
    if (family_.experts.sparsity == Sparsity::interleaved) fusion.router_weight = RouterWeight::input;
    if (const std::optional<int64_t> usual = family_.default_of("swiglu_limit")) {
      const Node* limit = fields_.given("swiglu_limit");
      if (limit == nullptr || limit->text != "Infinity")
        fusion.swiglu_limit = static_cast<float>(fields_.number("swiglu_limit").value_or(*usual));
    }
    if (family_.model_type == "gpt_oss") fusion.gate_layout = GateLayout::interleaved;
    // The code of these families has its own activation, whatever their configs name.
    const Node* named = family_.activation == "gpt-oss" ? nullptr : fields_.given("hidden_activation");
    const std::string_view activation = named != nullptr ? named->text : family_.activation;
    const auto named_so = [](std::string_view name) {
      const auto index = find_name(name, all_names<Activation>());
      return index ? std::optional(Fusion{.activation = names_of(Activation{})[*index].value}) : std::nullopt;
    };
    // Whether there is a gate is the family's matter.
    const Fusion usual = named_so(family_.activation).value_or(Fusion());
    const std::optional<Fusion> own = named_so(activation);
    const bool fits = own && own->activation_inputs() == usual.activation_inputs();
    fusion.activation = fits ? own->activation : usual.activation;
    if (!fits) model_.other_activation = activation;
  }
};

}  // namespace

Model read_model(const Node& config, int64_t tp, int64_t expert_tp) {
  return ModelReader(language_model(config), tp, expert_tp).read();
}

LayerLoad layer_load(const ModelLayer& layer, int64_t tokens) {
  if (layer.experts == 0 || tokens == 0) return {tokens, layer.blocks};
  // Each token picks its experts at random. Those that get none cost nothing.
  const double chance = static_cast<double>(layer.experts_per_token) / static_cast<double>(layer.experts);
  const double busy_experts = static_cast<double>(layer.experts) * (1 - std::pow(1 - chance, tokens));
  return {std::max<int64_t>(1, std::llround(static_cast<double>(tokens) * chance)),
          layer.blocks * std::llround(busy_experts)};
}

}  // namespace fp8bench::config
