#include "config/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/core/errors.hpp"
#include "base/core/routing.hpp"
#include "base/text/text.hpp"
#include "config/claim_values.hpp"
#include "config/key_rows.hpp"
#include "config/spelling.hpp"
#include "config/values.hpp"

namespace fp8bench::config {
namespace {

using namespace key_rows;
using Sizes = std::vector<int64_t>;

constexpr int64_t kMaxPadding = 1 << 20;

void set_m(Draft& draft, Value value) {
  draft.spec.m = std::get<int64_t>(value);
  if (!operation_named(draft.spec.op).takes("n")) draft.spec.shape.clear();
}

void set_k(Draft& draft, Value value) {
  draft.spec.k = std::get<int64_t>(value);
  if (!draft.spec.shape.empty()) draft.spec.shape.back() = draft.spec.k;
}

void set_nk(Draft& draft, Value value) {
  draft.spec.n = std::get<Sizes>(value).front();
  draft.spec.k = std::get<Sizes>(value).back();
}

void set_shape(Draft& draft, Value value) {
  Case& spec = draft.spec;
  spec.shape = std::get<Sizes>(value);
  spec.m = spec.shape.front();
  spec.n = spec.shape[spec.shape.size() / 2];
  spec.k = spec.shape.back();
}

void set_dtype(Draft& draft, Value value) {
  static const std::vector<std::string> kWideNames = all_names<WideType>();
  if (find_name(text(value), kWideNames)) {
    draft.spec.dtype = from_value<WideType>(value);
  } else {
    draft.spec.format = from_value<Fp8Format>(value);
  }
}

void set_granularity(Draft& draft, Value value) {
  draft.granularity = from_value<Granularity>(value);
  draft.per_channel = draft.granularity == Granularity::row && means_per_channel(text(value));
}

void set_scale(Draft& draft, Value value) {
  const ScaleChoice scale = parse_scale(text(value), "");
  draft.spec.scale_source = scale.source;
  draft.spec.scale = scale.value;
  draft.has_scale = true;
}

FieldValue scale_value(ScaleChoice scale) {
  if (scale.source == ScaleSource::given) return to_value(scale.value);
  return std::string(scale.source == ScaleSource::dynamic ? "dynamic" : "static");
}

Field get_target_sm(const Case& spec) {
  if (spec.target_sm.empty()) return {};
  if (spec.target_sm.size() == 1) return to_value(spec.target_sm.front());
  return Sizes(spec.target_sm.begin(), spec.target_sm.end());
}

std::vector<Key> shape_keys() {
  return {
      {.name = "op",
       .help = "Operation",
       .role = Role::list,
       .type = Type::choice,
       .choices = operation_names(),
       .in_id = false,
       .default_value = defaults().op,
       .get = [](const Case& spec) -> Field { return spec.op; },
       .claim = ClaimRow{"The operation, where the tensors leave it open", true, claim_op,
                         [](const Claim& claim) { return claim.op; }}},
      member<&Case::m>({.name = "m",
                        .help = "Rows of x and of the output: tokens",
                        .sizes = kM,
                        .in_id = false,
                        .set = set_m}),
      member<&Case::n>({.name = "n",
                        .help = "Rows of w: output channels",
                        .of_some_ops = true,
                        .sizes = kN,
                        .in_id = false}),
      member<&Case::k>(
          {.name = "k", .help = "Columns of x and w", .sizes = kK, .in_id = false, .set = set_k}),
      {.name = "nk",
       .help = "Pairs of N and K",
       .type = Type::shape,
       .of_some_ops = true,
       .sizes = kN | kK,
       .least = 2,
       .most = 2,
       .set = set_nk},
      {.name = "shapes",
       .help = "Whole shapes: M, N and K, or a tensor of any rank for quantize and dequantize",
       .type = Type::shape,
       .sizes = kM | kN | kK,
       .least = 1,
       .most = 64,
       .field = "shape",
       .in_id = false,
       .get = [](const Case& spec) { return spec.shape.empty() ? Field() : Field(spec.shape); },
       .set = set_shape},
      member<&Case::batch>({.name = "batch",
                            .help = "How many products of this shape a batched_gemm has",
                            .of_some_ops = true,
                            .least = 1,
                            .most = kMaxExperts}),
  };
}

// These have no `set`: together they give a sweep's layers or tensors, in config/workloads.hpp.
std::vector<Key> workload_keys() {
  return {
      {.name = "model",
       .help = "Take N and K from a Hugging Face config.json, its folder, or a shipped model",
       .role = Role::list,
       .type = Type::path,
       .of_some_ops = true,
       .sizes = kN | kK,
       .replaces = {"experts", "top_k", "group_sizes"},
       .get = of_layer<&Layer::model>},
      {.name = "tp",
       .help = "GPUs that share each layer of the model",
       .role = Role::list,
       .of_some_ops = true,
       .needs = "model",
       .least = 1,
       .default_value = to_value(1),
       .get = of_layer<&Layer::tp>},
      {.name = "layer", .scope = Scope::derived, .get = of_layer<&Layer::name>},
      // Several token counts can give an expert the same M.
      {.name = "tokens",
       .scope = Scope::derived,
       .implied = [](const Case& spec) { return spec.layer && spec.layer->expert ? Field() : Field(spec.m); },
       .get = of_layer<&Layer::tokens>},
      {.name = "layer_count", .scope = Scope::derived, .in_id = false, .get = of_layer<&Layer::count>},
      {.name = "expert", .scope = Scope::derived, .in_id = false, .get = of_layer<&Layer::expert>},
      {.name = "weights",
       .help = "Use the matrices of a safetensors file or a checkpoint's folder",
       .role = Role::single,
       .type = Type::path,
       .sizes = kN | kK,
       .field = "tensor",
       .get = tensor_name<&Case::weights>},
      {.name = "tensors",
       .help = "Globs on the names of the weights to use",
       .role = Role::list,
       .type = Type::text,
       .needs = "weights",
       .default_value = std::string("*")},
      {.name = "weight_order",
       .help = "Whether weights lie as [N,K] or [K,N], where the checkpoint does not tell",
       .role = Role::single,
       .type = Type::choice,
       .needs = "weights",
       .choices = all_names<WeightOrder>(),
       .default_value = to_value(WeightOrder::automatic),
       .get =
           [](const Case& spec) {
             return spec.weight_order == WeightOrder::automatic ? Field()
                                                                : Field(to_value(spec.weight_order));
           }},
      {.name = "activations",
       .help = "A safetensors file with the inputs of those weights",
       .role = Role::single,
       .type = Type::path,
       .of_some_ops = true,
       .needs = "weights",
       .get = tensor_name<&Case::activations>},
  };
}

std::vector<Key> expert_keys() {
  constexpr int64_t kMostExperts = 1 << 16;  // on all GPUs
  Key experts = of_part<&Case::mixture, &Mixture::experts>(
      {.name = "experts", .help = "The model's experts", .least = 1, .most = kMostExperts});
  experts.default_value.reset();
  experts.implied = [](const Case& spec) {
    return spec.mixture.group_sizes.empty() ? Field() : to_value(spec.mixture.experts);
  };
  return {
      experts,
      of_part<&Case::mixture, &Mixture::top_k>(
          {.name = "top_k", .help = "Experts that a token picks", .least = 1, .most = kMostExperts}),
      of_part<&Case::mixture, &Mixture::ep>(
          {.name = "ep",
           .help = "GPUs that share the experts; this one has the first of them",
           .least = 1,
           .most = kMostExperts}),
      of_part<&Case::mixture, &Mixture::routing>(
          {.name = "routing", .help = "How tokens pick their experts"}),
      {.name = "group_sizes",
       .help = "Each expert's rows, as one list, in place of m, experts and routing",
       .type = Type::shape,
       .of_some_ops = true,
       .sizes = kM,
       .replaces = {"experts", "top_k", "ep", "routing"},
       .least = 1,
       .most = kMaxExperts,
       .get =
           [](const Case& spec) {
             return spec.mixture.group_sizes.empty() ? Field() : Field(spec.mixture.group_sizes);
           },
       .set = [](Draft& draft, Value value) { draft.spec.mixture.group_sizes = std::get<Sizes>(value); }},
      of_part<&Case::mixture, &Mixture::layout>(
          {.name = "layout", .help = "Where each expert's rows lie in x"}),
      of_load<&ExpertLoad::rows>("rows"),
      of_load<&ExpertLoad::active_experts>("active_experts"),
  };
}

std::vector<Key> fusion_keys() {
  Key swiglu_limit = claimed<&Claim::swiglu_limit>(of_part<&Case::fusion, &Fusion::swiglu_limit>(
      {.name = "swiglu_limit",
       .help = "Clamp the gate to at most this, and up to within it",
       .get = [](const Case& spec) {
         return spec.fusion.swiglu_limit == kNoLimit ? Field() : to_value(spec.fusion.swiglu_limit);
       }}));
  swiglu_limit.default_value.reset();
  return {
      claimed<&Claim::gate_layout>(of_part<&Case::fusion, &Fusion::gate_layout>(
          {.name = "gate_layout", .help = "Where gate and up lie in a row"})),
      claimed<&Claim::activation>(of_part<&Case::fusion, &Fusion::activation>(
          {.name = "activation", .help = "The function of gate and up"})),
      swiglu_limit,
      claimed<&Claim::norm>(of_part<&Case::fusion, &Fusion::norm>(
          {.name = "norm",
           .help = "Whether the norm multiplies by its weight, or as Gemma's by 1 + weight"})),
      claimed<&Claim::router_weight>(of_part<&Case::fusion, &Fusion::router_weight>(
          {.name = "router_weight",
           .help = "Whether the router's weight multiplies an expert's output or input"})),
      claimed<&Claim::rounding>(of_part<&Case::fusion, &Fusion::rounding>(
          {.name = "rounding", .help = "Where a fused quantizer rounds to the wide type"})),
      of_part<&Case::fusion, &Fusion::residual>(
          {.name = "residual", .help = "Add a residual before the norm, and store the sum"}),
      claimed<&Claim::epsilon>(of_part<&Case::fusion, &Fusion::epsilon>(
                                   {.name = "epsilon", .help = "Added to the mean square in the norm"}),
                               {"The epsilon of the norm; by default, 1e-6 or 1e-5"}),
  };
}

std::vector<Key> arithmetic_keys() {
  return {
      member<&Case::dtype>(
          {.name = "dtype",
           .help = "Type before quantizing and after multiplying; an FP8 name sets the format",
           .choices = {"bf16", "fp16", "fp32", "e4m3", "e5m2", "e4m3fnuz"},
           .in_id = false,
           .set = set_dtype}),
      member<&Case::format>({.name = "format", .help = "FP8 format of x"}),
      member<&Case::weight_format>({.name = "weight_format",
                                    .help = "FP8 format of w",
                                    .of_some_ops = true,
                                    .choices = {"e4m3", "e5m2"}}),
      claimed<&Claim::granularity>(member<&Case::granularity>({.name = "granularity",
                                                               .help = "Which elements share a scale",
                                                               .in_id = false,
                                                               .set = set_granularity}),
                                   {"Which elements share a scale; in a GEMM, those of x", true}),
      claimed<&Claim::weight_granularity>(
          member<&Case::weight_granularity>(
              {.name = "weight_granularity",
               .help = "The same for w; by default, the granularity",
               .of_some_ops = true,
               .choices = {"tensor", "row", "group", "block", "mx", "mx-block"},
               .implied = [](const Case& spec) -> Field { return to_value(spec.granularity); },
               .set = [](Draft& draft,
                         Value value) { draft.weight_granularity = from_value<Granularity>(value); }}),
          {"The same for w"}),
      member<&Case::group_size>({.name = "group_size",
                                 .help = "Elements that share a scale in granularity group",
                                 .of_some_ops = true,
                                 .choices = {"128", "64", "32"}}),
      {.name = "scale",
       .help = "Per-tensor scale: dynamic, static (calibrated before timing) or a number",
       .type = Type::scale,
       .default_value = std::string("dynamic"),
       .get = [](const Case& spec) -> Field {
         return scale_value({spec.scale_source, spec.scale});
       },
       .set = set_scale,
       .claim = ClaimRow{
           .help = "A quantizer's scale: dynamic (the default), static, or the number that it was given",
           .read = [](Claim& claim, Text text, Text where) { claim.scale = parse_scale(text, where); },
           .text =
               [](const Claim& claim) {
                 return claim.scale ? value_text(scale_value(*claim.scale)) : ClaimText();
               }}},
      claimed<&Claim::scale_format>(member<&Case::scale_format>({.name = "scale_format",
                                                                 .help = "Format of the scales",
                                                                 .implied = [](const Case& spec) -> Field {
                                                                   return to_value(is_mx(spec.granularity)
                                                                                       ? ScaleFormat::ue8m0
                                                                                       : ScaleFormat::fp32);
                                                                 }})),
      claimed<&Claim::scale_layout>(
          member<&Case::scale_layout>(
              {.name = "scale_layout",
               .help = "Whether MXFP8's scales lie row by row, or in tiles of 128 x 4",
               .get =
                   [](const Case& spec) {
                     return spec.granularity == Granularity::mx ? Field(to_value(spec.scale_layout))
                                                                : Field();
                   }}),
          {"Whether MXFP8's scales lie row by row or in tiles, where their shape leaves it open", true}),
      claimed<&Claim::recipe>(
          member<&Case::recipe>({.name = "recipe", .help = "Whose quantization arithmetic"})),
      claimed<&Claim::accumulate>(member<&Case::accumulate>(
          {.name = "accumulate", .help = "Whether sums move to fp32 every 128 of K", .of_some_ops = true})),
      member<&Case::bias>({.name = "bias", .help = "Add a bias to each output channel", .of_some_ops = true}),
      member<&Case::batch_invariant>({.name = "batch_invariant",
                                      .help = "Never split K, so that a row's bits do not depend on M",
                                      .of_some_ops = true}),
  };
}

std::vector<Key> training_keys() {
  return {
      claimed<&Claim::add>(member<&Case::add>(
          {.name = "add", .help = "Add the product to the tensor c", .of_some_ops = true})),
      claimed<&Claim::out_format>(
          {.name = "out_format",
           .help = "FP8 format of the output, which otherwise has the dtype",
           .type = Type::choice,
           .of_some_ops = true,
           .choices = {"e4m3", "e5m2"},
           .get =
               [](const Case& spec) { return spec.out_format ? Field(to_value(*spec.out_format)) : Field(); },
           .set = [](Draft& draft, Value value) { draft.spec.out_format = from_value<Fp8Format>(value); }}),
      claimed<&Claim::transpose>(
          member<&Case::transpose>({.name = "transpose",
                                    .help = "Quantize the input's transpose: not at all, only that, or both",
                                    .of_some_ops = true})),
      claimed<&Claim::record_amax>(
          member<&Case::record_amax>({.name = "record_amax",
                                      .help = "With a static scale, also write the input's largest magnitude",
                                      .of_some_ops = true})),
  };
}

std::vector<Key> test_keys() {
  return {
      member<&Case::data>({.name = "data", .help = "Input values"}),
      member<&Case::seed>({.name = "seed", .help = "Seed of the input values", .most = INT64_MAX}),
      member<&Case::row_padding>({.name = "row_padding",
                                  .help = "Unused elements after each row of every matrix",
                                  .most = kMaxPadding}),
      member<&Case::base_offset>({.name = "base_offset",
                                  .help = "Elements by which every matrix starts past an aligned address",
                                  .most = kMaxPadding}),
      {.name = "sample",
       .help = "Let the CPU predict a large case from a sample",
       .type = Type::boolean,
       .of_some_ops = true,
       .default_value = true,
       .get = [](const Case& spec) { return spec.sample ? Field() : Field(false); },
       .set = [](Draft& draft, Value value) { draft.spec.sample = from_value<bool>(value); }},
      {.name = "target_sm",
       .help = "Run only on these SM versions; on the CPU, model each",
       .role = Role::list,
       .type = Type::sm,
       .get = get_target_sm,
       .set = [](Draft& draft, Value value) { draft.spec.target_sm.push_back(from_value<int>(value)); },
       .claim =
           ClaimRow{.help = "The GPU that computed a GEMM, such as 90",
                    .read = [](Claim& claim, Text text,
                               Text where) { claim.core = tensor_core_of(parse_sm(text, where)); },
                    .text = [](const Claim& claim) -> ClaimText { return std::to_string(claim.core.sm); }}},
      {.name = "kernels",
       .help = "Contenders: fp8bench:VARIANT (or a glob), plugin:NAME, or these, by default the first two",
       .role = Role::list,
       .type = Type::contender,
       .choices = {"fp8bench", "cublaslt", "cublaslt-heuristic", "cublaslt-bf16", "cublaslt-control"},
       .set = [](Draft& draft, Value value) { draft.kernels.push_back(text(value)); }},
      {.name = "tolerance",
       .help = "Limits on the error: relative, or atol and rtol; and against",
       .role = Role::list,
       .type = Type::object,
       .members = Scope::tolerance,
       .claim = ClaimRow{"A limit on the relative error, or limits such as atol=0.5,rtol=1e-3", true,
                         claim_tolerance, tolerance_text}},
      limit<&Tolerance::relative>("relative", "Limit on the relative L2 error of the whole result"),
      limit<&Tolerance::atol>("atol", "Absolute part of the limit on each element"),
      limit<&Tolerance::rtol>("rtol", "Relative part of the limit on each element"),
      {.name = "against",
       .help = "What the result is compared with",
       .scope = Scope::tolerance,
       .role = Role::single,
       .type = Type::choice,
       .choices = all_names<Against>(),
       .set = [](Draft& draft, Value value) { draft.against = from_value<Against>(value); }},
  };
}

std::vector<Key> file_keys() {
  constexpr int kMostSplits = 1024;
  std::vector<Key> keys{
      {.name = "k_splits",
       .help = "Into how many runs a GEMM cuts K",
       .claim = ClaimRow{.read =
                             [](Claim& claim, Text text, Text where) {
                               claim.k_splits = static_cast<int>(parse_integer(text, 1, kMostSplits, where));
                             },
                         .text =
                             [](const Claim& claim) {
                               return claim.k_splits ? std::to_string(*claim.k_splits) : ClaimText();
                             }}},
      // These two refine target_sm's model, and so come after it.
      {.name = "instruction",
       .help = "Which instruction a GEMM multiplies with, where that is not the one of the GPU's libraries",
       .type = Type::choice,
       .choices = all_names<Instruction>(),
       .claim = ClaimRow{.read = claim_instruction, .text = instruction_text}},
      {.name = "tensor_core",
       .help =
           "How that instruction adds, as `fp8bench probe` says it, for a GPU whose model is not verified",
       .claim = ClaimRow{.read = claim_tensor_core, .text = tensor_core_text}},
      claimed<&Claim::activation_format>({.name = "activation_format",
                                          .help = "FP8 format of a whole layer's activations",
                                          .type = Type::choice,
                                          .choices = {"e4m3", "e5m2"}}),
      claimed<&Claim::input_tolerance>(
          {.name = "input_tolerance",
           .help = "The kernel computed `input` itself, and its values may be off by this much, relatively",
           .type = Type::number}),
      {.name = "match",
       .help = "The loosest match that passes; with none, --tolerance alone decides",
       .type = Type::choice,
       .choices = {"bounded", "rounding", "exact", "none"},
       .claim = ClaimRow{.of_all_ops = true,
                         .read = [](Claim& claim, Text text,
                                    Text where) { claim.required = parse_choice<Match>(text, where); },
                         .text =
                             [](const Claim& claim) {
                               const bool has_no_judge =
                                   claim.required == Match::none && !tolerance_text(claim);
                               return has_no_judge ? ClaimText() : std::string(name_of(claim.required));
                             }}},
      {.name = "transposed",
       .help =
           "Which of x, w, input and the scales are saved transposed, where shapes leave it open; or none",
       .type = Type::names,
       .claim = ClaimRow{.of_all_ops = true, .read = claim_transposed}},
      {.name = "ignore",
       .help = "Tensors, or keys of the metadata, that are no part of the result",
       .type = Type::names,
       .claim = ClaimRow{.of_all_ops = true, .read = claim_ignored}},
  };
  for (Key& key : keys) key.scope = Scope::claim;
  return keys;
}

std::vector<Key> top_keys() {
  const auto note = [](std::string_view name, std::string_view help, decltype(Key::set_plan) set = nullptr) {
    return Key{.name = name,
               .help = help,
               .scope = Scope::top,
               .role = Role::single,
               .type = Type::text,
               .set_plan = set};
  };
  return {
      note("name", "Title of the reports", [](Plan& plan, Value value) { plan.name = text(value); }),
      note("description", "A note for the config's readers"),
      note("$schema", "Where editors find the schema"),
      {.name = "device",
       .help = "A GPU's index or UUID, cpu (predict the errors), or auto (a GPU if there is one)",
       .scope = Scope::top,
       .role = Role::single,
       .type = Type::device,
       .default_value = to_value(0),
       .set_plan = [](Plan& plan, Value value) { plan.device = parse_device(text(value), ""); }},
      {.name = "timing",
       .help = "How cases are timed",
       .scope = Scope::top,
       .role = Role::single,
       .type = Type::object,
       .members = Scope::timing},
      timing<&TimingMethod::cache>({.name = "cache", .help = "Whether launches find their operands in L2"}),
      timing<&TimingMethod::mode>(
          {.name = "mode", .help = "Contenders take turns, or each runs alone for 3 s or more"}),
      timing<&TimingMethod::dependent_launch>(
          {.name = "dependent_launch", .help = "Let a kernel fetch weights before the previous one ends"}),
      timing<&TimingMethod::min_samples>({.name = "min_samples",
                                          .help = "Least number of samples of each contender",
                                          .least = 1,
                                          .most = 100'000}),
      timing<&TimingMethod::max_time_s>(
          {.name = "max_time_s",
           .help = "Seconds of sampling for each contender, once it has the least samples",
           .most = 86'400}),
      timing<&TimingMethod::cublaslt_search>(
          {.name = "cublaslt_search", .help = "Search cuBLASLt's configurations, not only its heuristic's"}),
      timing<&TimingMethod::steady>(
          {.name = "steady", .help = "Time a case at the power cap over whole swings of the clock"}),
  };
}

}  // namespace

std::string Key::served(std::string_view conjunction) const {
  std::vector<std::string> names = operation_names();
  std::erase_if(names, [&](const std::string& op) { return !serves(operation_named(op)); });
  return joined_with(names, conjunction);
}

std::string Key::claimed_of() const {
  std::vector<std::string> names = operation_names();
  std::erase_if(names, [&](const std::string& op) {
    return operation_named(op).dump_tensors.empty() || !is_claim_of(operation_named(op));
  });
  return joined_with(names, "and");
}

std::string Key::flag() const {
  std::string words = "--" + std::string(name);
  std::replace(words.begin(), words.end(), '_', '-');
  return words;
}

const std::vector<Key>& all_keys() {
  static const std::vector<Key> kKeys = [] {
    std::vector<Key> keys;
    const auto add = [&](std::initializer_list<std::vector<Key> (*)()> parts, bool define_result) {
      for (const auto part : parts) {
        for (Key& key : part()) keys.emplace_back(std::move(key)).defines_result = define_result;
      }
    };
    add({shape_keys, workload_keys, expert_keys}, false);
    add({fusion_keys, arithmetic_keys, training_keys}, true);
    add({test_keys, file_keys, top_keys}, false);
    return keys;
  }();
  return kKeys;
}

const Key& key_named(std::string_view name) {
  for (const Key& key : all_keys()) {
    if (key.name == name) return key;
  }
  throw std::logic_error(fmt::format("no config key is called {}", name));
}

}  // namespace fp8bench::config
