// Which products a config can ask for.
#include <fmt/format.h>

#include "base/core/names.hpp"
#include "ops/gemm/gemm.hpp"

namespace fp8bench {
namespace {

// An FP8 checkpoint is used as it is stored. Only x's side leaves a choice.
void follow_stored_weights(Draft& draft, const StoredFp8& stored) {
  draft.spec.weight_format = stored.format;
  const Granularity granularity = stored.granularity();
  draft.weight_granularity = granularity;
  const bool can_choose = pairs_freely(granularity);
  if (can_choose && !draft.granularity && !stored.input_scale_name.empty()) {
    draft.granularity = Granularity::tensor;
    if (!draft.has_scale) draft.spec.scale_source = ScaleSource::calibrated;
  }
  if (!can_choose || !draft.granularity || !pairs_freely(*draft.granularity)) draft.granularity = granularity;
}

std::string product_conflict(const Case& spec, bool scale_serves_w) {
  const bool is_block = spec.granularity == Granularity::block;
  if (spec.format == Fp8Format::e4m3fnuz || spec.weight_format == Fp8Format::e4m3fnuz) {
    return "format e4m3fnuz is for quantize and dequantize only; a GEMM takes e4m3 or e5m2";
  }
  if (spec.granularity == Granularity::column)
    return "granularity column is for quantize and dequantize only; a GEMM takes tensor, row, group, block "
           "or mx";
  const bool is_group = spec.granularity == Granularity::group;
  if (is_group && spec.op != "gemm" && spec.op != "linear")
    return fmt::format("granularity group puts groups on w too, which {} does not take; say block", spec.op);
  if (is_group != (spec.weight_granularity == Granularity::group))
    return "weight_granularity group goes with granularity group, and no other does";
  if (is_mx(spec.granularity) != is_mx(spec.weight_granularity))
    return "granularity mx goes with weight_granularity mx or mx-block, and no other does";
  if (is_block != (spec.weight_granularity == Granularity::block)) {
    return "granularity and weight_granularity are both block, or else each tensor or row";
  }
  if (scale_serves_w && spec.scale_source == ScaleSource::given &&
      spec.weight_granularity != Granularity::tensor && spec.granularity == Granularity::tensor) {
    return "a number as a gemm's scale serves both operands, so it needs weight_granularity tensor";
  }
  return scale_conflict(spec);
}

}  // namespace

const std::vector<std::string_view>& product_keys() {
  static const std::vector<std::string_view> kKeys{
      "n",          "nk",   "model",           "tp",    "activations", "weight_format", "weight_granularity",
      "accumulate", "bias", "batch_invariant", "sample"};
  return kKeys;
}

std::string weights_conflict(const Case& spec) {
  return spec.weights ? fmt::format("{} takes no `weights`; `model` gives a model's shapes", spec.op) : "";
}

void fit_product(const Descriptions& given, Draft& draft, const std::string& x, std::string_view x_axes,
                 std::string_view w_axes) {
  Case& spec = draft.spec;
  spec.m = given.size(x, x_axes, 'M');
  spec.k = given.size(x, x_axes, 'K');
  spec.n = given.size("w", w_axes, 'N');
  given.size("w", w_axes, 'K', spec.k, spec.k);
  if (given.has("x")) spec.format = given.format("x");
  if (from_name<Fp8Format>(given["out"].type) && operation_named(spec.op).takes("out_format")) {
    spec.out_format = given.format("out");
  } else {
    spec.dtype = given.wide_type(x == "x" ? "out" : x);
  }
  spec.bias = given.has("bias");
  spec.add = given.has("c");
  fit_scalings(given, "w", x != "x", draft);
}

std::string settle_product(Draft& draft, bool scale_serves_w) {
  Case& spec = draft.spec;
  if (draft.stored_weights != nullptr) follow_stored_weights(draft, *draft.stored_weights);
  // Block scaling has 1 x 128 groups on x, so these are two more ways to ask for it.
  if (draft.weight_granularity == Granularity::block &&
      draft.granularity.value_or(Granularity::group) == Granularity::group) {
    draft.granularity = Granularity::block;
  }
  if (draft.weight_granularity == Granularity::group)
    draft.granularity = draft.granularity.value_or(Granularity::group);
  // Beside MXFP8 weights, x has groups of 32.
  if (draft.granularity == Granularity::mx_block)
    draft.weight_granularity = draft.weight_granularity.value_or(Granularity::mx_block);
  if (is_mx(draft.granularity.value_or(draft.weight_granularity.value_or(Granularity::tensor))))
    draft.granularity = Granularity::mx;
  take_choices(draft, Against::dequantized);
  spec.weight_granularity = draft.weight_granularity.value_or(spec.granularity);
  if (!spec.shape.empty() && spec.shape.size() != 3) return "the `shapes` of a GEMM are [M,N,K]";
  spec.shape.clear();

  if ((spec.granularity == Granularity::block || spec.granularity == Granularity::group) &&
      spec.accumulate == Accumulate::fast)
    draft.only_for_plugins =
        fmt::format("with granularity {}, only plug-ins have accumulate fast", name_of(spec.granularity));
  spec.group_size = kScaleBlock;
  std::string conflict = product_conflict(spec, scale_serves_w);
  // With blocks, the recipe is the one for x's groups, and w's blocks use the same formula.
  for (const Granularity given : {spec.granularity, spec.weight_granularity}) {
    if (conflict.empty())
      conflict =
          recipe_conflict(spec.recipe, given == Granularity::block ? Granularity::group : given, given);
  }
  return conflict;
}

}  // namespace fp8bench
