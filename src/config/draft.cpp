#include "config/draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "core/names.hpp"

namespace fp8bench::config {
namespace {

bool pairs_freely(Granularity granularity) {
  return granularity == Granularity::tensor || granularity == Granularity::row;
}

// An FP8 checkpoint is used as it is stored. Only x's side of a GEMM leaves a choice.
void follow_checkpoint(Draft& draft, const StoredFp8& stored) {
  Case& spec = draft.spec;
  if (!spec.multiplies()) {
    spec.format = stored.format;
    draft.granularity = stored.granularity;
    draft.per_channel = false;
    return;
  }
  spec.weight_format = stored.format;
  draft.weight_granularity = stored.granularity;
  const bool can_choose = pairs_freely(stored.granularity);
  if (can_choose && !draft.granularity && !stored.input_scale_name.empty()) {
    draft.granularity = Granularity::tensor;
    if (!draft.has_scale) spec.scale_source = ScaleSource::calibrated;
  }
  if (!can_choose || !draft.granularity || !pairs_freely(*draft.granularity))
    draft.granularity = stored.granularity;
}

void settle_granularity(Draft& draft) {
  Case& spec = draft.spec;
  spec.granularity = draft.granularity.value_or(Granularity::tensor);
  if (spec.multiplies()) {
    // Block scaling has 1 x 128 groups on x, so these are two more ways to ask for it.
    if (draft.weight_granularity == Granularity::block &&
        draft.granularity.value_or(Granularity::group) == Granularity::group) {
      spec.granularity = Granularity::block;
    }
    spec.weight_granularity = draft.weight_granularity.value_or(spec.granularity);
  }
  if (spec.granularity != Granularity::group) spec.group_size = kBlockSize;
}

void settle_contenders(Draft& draft) {
  Case& spec = draft.spec;
  if (!draft.kernels.empty()) spec.kernels = std::move(draft.kernels);
  const auto is_cublaslt = [](const std::string& name) { return name.starts_with("cublaslt"); };
  if (!spec.multiplies() && !std::all_of(spec.kernels.begin(), spec.kernels.end(), is_cublaslt)) {
    std::erase_if(spec.kernels, is_cublaslt);
  }
}

void settle_tolerance(Draft& draft) {
  Case& spec = draft.spec;
  if (!spec.tolerance) return;
  spec.tolerance->against = draft.against.value_or(spec.multiplies() ? Against::dequantized : Against::input);
  if (!spec.multiplies() && draft.against == Against::cublaslt && draft.inherits_tolerance)
    spec.tolerance.reset();
}

std::string settle_gemm_shape(Case& spec) {
  const bool fits = spec.shape.empty() || spec.shape.size() == 3;
  spec.shape.clear();
  return fits ? "" : "the `shapes` of a GEMM are [M,N,K]";
}

std::string settle_tensor_shape(Case& spec) {
  if (spec.shape.empty()) spec.shape = {spec.m, spec.k};
  double rows = 1;
  // Capped as it goes, so that a later zero still gives zero.
  std::for_each(spec.shape.begin(), spec.shape.end() - 1,
                [&](int64_t size) { rows = std::min(rows * static_cast<double>(size), 0x1p32); });
  spec.m = static_cast<int64_t>(rows);
  spec.n = 0;
  return spec.m <= INT_MAX ? ""
                           : "a tensor's leading dimensions multiply to over the limit of 2147483647 rows";
}

std::string gemm_conflict(const Case& spec) {
  const bool is_block = spec.granularity == Granularity::block;
  if (spec.format == Fp8Format::e4m3fnuz || spec.weight_format == Fp8Format::e4m3fnuz) {
    return "format e4m3fnuz is for quantize and dequantize only; a GEMM takes e4m3 or e5m2";
  }
  if (!is_block && !pairs_freely(spec.granularity)) {
    return fmt::format(
        "granularity {} is for quantize and dequantize only; a GEMM takes tensor, row or block",
        name_of(spec.granularity));
  }
  if (is_block != (spec.weight_granularity == Granularity::block)) {
    return "granularity and weight_granularity are both block, or else each tensor or row";
  }
  if (is_block && spec.accumulate == Accumulate::fast) {
    return "accumulate fast does not exist with granularity block, which needs precise";
  }
  if (spec.op == Op::gemm && spec.scale_source == ScaleSource::given &&
      spec.weight_granularity != Granularity::tensor && spec.granularity == Granularity::tensor) {
    return "a number as a gemm's scale serves both operands, so it needs weight_granularity tensor";
  }
  return {};
}

std::string quantizer_conflict(const Draft& draft) {
  if (draft.per_channel) {
    return "per_channel is ambiguous outside a GEMM: say row (a scale for each row) or column";
  }
  if (draft.spec.tolerance && draft.spec.tolerance->against == Against::cublaslt) {
    return "cuBLASLt does not quantize, so a quantizer's tolerance cannot be against cublaslt";
  }
  return {};
}

std::string scale_conflict(const Case& spec) {
  if (spec.scale_source != ScaleSource::dynamic && spec.granularity != Granularity::tensor) {
    return "a static or numeric scale needs granularity tensor";
  }
  int exponent = 0;
  if (spec.scale_source == ScaleSource::given && spec.scale_format == ScaleFormat::ue8m0 &&
      std::frexp(spec.scale, &exponent) != 0.5F) {
    return "a numeric scale with scale_format ue8m0 must be a power of two";
  }
  return {};
}

bool has_arithmetic(Recipe recipe, Granularity granularity) {
  switch (recipe) {
    case Recipe::standard: return true;
    case Recipe::tensorrt_llm: return pairs_freely(granularity) || granularity == Granularity::column;
    case Recipe::sglang: return granularity == Granularity::tensor;
    case Recipe::vllm: return pairs_freely(granularity) || granularity == Granularity::group;
    case Recipe::lmdeploy: return granularity == Granularity::group;
    case Recipe::deepgemm: return granularity == Granularity::group || granularity == Granularity::block;
  }
  return false;
}

// In a block GEMM the recipe is the one for x's groups, and w's blocks use the same formula.
std::string recipe_conflict(const Case& spec) {
  for (const Granularity granularity :
       {spec.granularity, spec.multiplies() ? spec.weight_granularity : spec.granularity}) {
    const bool as_group = spec.multiplies() && granularity == Granularity::block;
    if (!has_arithmetic(spec.recipe, as_group ? Granularity::group : granularity)) {
      return fmt::format("recipe {} has no granularity {}", name_of(spec.recipe), name_of(granularity));
    }
  }
  return {};
}

}  // namespace

std::string settle(Draft& draft) {
  Case& spec = draft.spec;
  if (draft.stored_weights != nullptr) follow_checkpoint(draft, *draft.stored_weights);
  settle_granularity(draft);
  settle_contenders(draft);
  settle_tolerance(draft);
  std::string conflict = spec.multiplies() ? settle_gemm_shape(spec) : settle_tensor_shape(spec);
  if (conflict.empty()) conflict = spec.multiplies() ? gemm_conflict(spec) : quantizer_conflict(draft);
  if (conflict.empty()) conflict = scale_conflict(spec);
  if (conflict.empty()) conflict = recipe_conflict(spec);
  return conflict;
}

}  // namespace fp8bench::config
