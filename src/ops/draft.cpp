#include "ops/draft.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/core/names.hpp"

namespace fp8bench {
namespace {

bool has_arithmetic(Recipe recipe, Granularity granularity) {
  switch (recipe) {
    case Recipe::standard: return true;
    case Recipe::tensorrt_llm: return pairs_freely(granularity) || granularity == Granularity::column;
    case Recipe::sglang: return granularity == Granularity::tensor || granularity == Granularity::group;
    case Recipe::vllm: return pairs_freely(granularity) || granularity == Granularity::group;
    case Recipe::lmdeploy: return granularity == Granularity::group;
    case Recipe::deepgemm: return granularity == Granularity::group || granularity == Granularity::block;
    default: return is_mx(granularity);
  }
}

}  // namespace

void take_choices(Draft& draft, Against against) {
  Case& spec = draft.spec;
  spec.granularity = draft.granularity.value_or(Granularity::tensor);
  if (spec.granularity != Granularity::group) spec.group_size = kScaleBlock;
  if (is_mx(spec.granularity)) spec.scale_format = ScaleFormat::ue8m0;
  if (!draft.kernels.empty()) spec.kernels = std::move(draft.kernels);
  if (spec.tolerance) spec.tolerance->against = draft.against.value_or(against);
}

std::string scale_conflict(const Case& spec) {
  if (spec.scale_source != ScaleSource::dynamic && spec.granularity != Granularity::tensor) {
    return "a static or numeric scale needs granularity tensor";
  }
  if (spec.scale_layout == ScaleLayout::tiled && spec.granularity != Granularity::mx)
    return "scale_layout tiled needs granularity mx";
  int exponent = 0;
  if (spec.scale_source == ScaleSource::given && spec.scale_format == ScaleFormat::ue8m0 &&
      std::frexp(spec.scale, &exponent) != 0.5F) {
    return "a numeric scale with scale_format ue8m0 must be a power of two";
  }
  return {};
}

std::string recipe_conflict(Recipe recipe, Granularity needed, Granularity given) {
  if (has_arithmetic(recipe, needed)) return {};
  return fmt::format("recipe {} has no granularity {}", name_of(recipe), name_of(given));
}

}  // namespace fp8bench
