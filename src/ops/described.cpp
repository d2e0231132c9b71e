#include "ops/described.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/core/errors.hpp"
#include "base/core/names.hpp"

namespace fp8bench {
namespace {

struct ShownScaling {
  Granularity granularity;
  int group_size = kScaleBlock;
};

// Scales of two dimensions have the shape of their grid. Fewer will do for a tensor's and for rows'.
bool has_such_scales(const Described& values, const Described& scales, ShownScaling way) {
  if (is_mx(way.granularity) && scales.type != "e8m0") return false;
  if (way.granularity == Granularity::tensor && scales.is_one_value()) return true;
  std::vector<int64_t> shape = scales.shape;
  if (values.shape.size() == 3 && !shape.empty()) shape.erase(shape.begin());
  const Extent grid =
      scaling_of(way.granularity, way.group_size).grid({values.shape.end()[-2], values.shape.back()});
  if (shape.size() == 2) return Extent{shape[0], shape[1]} == grid;
  const int64_t count = shape.empty() ? 1 : shape[0];
  if (way.granularity == Granularity::column) return count == grid.columns;
  return pairs_freely(way.granularity) && count == grid.rows;
}

// Where several ways have one shape they are the same scaling, and a claimed one is taken.
ShownScaling shown_scaling(const Descriptions& given, const std::string& name, const std::string& scale_name,
                           std::optional<Granularity> claimed, std::vector<ShownScaling> ways) {
  const Described &values = given[name], &scales = given[scale_name];
  std::erase_if(ways, [&](ShownScaling way) { return !has_such_scales(values, scales, way); });
  const auto found = std::ranges::find(ways, claimed, &ShownScaling::granularity);
  if (found != ways.end()) return *found;
  if (scales.shape.size() == 1 && ways.size() > 1 && ways[0].granularity == Granularity::row)
    throw InputError(fmt::format("{} may be by row or by column; give it two dimensions", scale_name));
  if (!ways.empty()) return ways.front();
  if (scales.type == "e8m0") return {Granularity::mx};  // whose tiles have padding
  throw InputError(fmt::format(
      "{} [{}] fits no scaling of {} [{}]. A matrix [R,K] has one scale, or [R,1] by row, or [R,K/128] by "
      "group, or [R/128,K/128] by block, rounded up",
      scale_name, fmt::join(scales.shape, ","), name, fmt::join(values.shape, ",")));
}

}  // namespace

bool Described::is_one_value() const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 || (shape[axis] > 1 && strides[axis] != 0)) return false;
  }
  return true;
}

const Described& Descriptions::operator[](const std::string& name) const {
  if (!has(name)) throw InputError(fmt::format("the tensor {} is missing", name));
  return tensors.at(name);
}

int64_t Descriptions::size(const std::string& name, std::string_view axes, char axis, int64_t least,
                           int64_t most) const {
  const std::vector<int64_t>& shape = (*this)[name].shape;
  if (shape.size() != axes.size())
    throw InputError(
        fmt::format("{} must be [{}], not [{}]", name, fmt::join(axes, ","), fmt::join(shape, ",")));
  const int64_t found = shape[axes.find(axis)];
  if (found < least || found > most) {
    const std::string range =
        least == most ? std::to_string(most) : fmt::format("from {} to {}", least, most);
    throw InputError(fmt::format("{} is [{}], whose {} must be {}, not {}", name, fmt::join(axes, ","), axis,
                                 range, found));
  }
  return found;
}

WideType Descriptions::wide_type(const std::string& name) const {
  const std::string& type = (*this)[name].type;
  if (const std::optional<WideType> wide = from_name<WideType>(type)) return *wide;
  throw InputError(fmt::format("{} must be bf16, fp16 or fp32, not {}", name, type));
}

Fp8Format Descriptions::format(const std::string& name) const {
  const std::string& type = (*this)[name].type;
  if (const std::optional<Fp8Format> fp8 = from_name<Fp8Format>(type)) return *fp8;
  throw InputError(fmt::format("{} must be FP8, not {}", name, type));
}

void fit_quantized(const Descriptions& given, Draft& draft) {
  using enum Granularity;
  draft.spec.format = given.format("quantized");
  const ShownScaling shown = shown_scaling(
      given, "quantized", "scale", draft.granularity,
      {{mx}, {mx_block}, {tensor}, {row}, {column}, {group}, {group, 64}, {group, 32}, {block}});
  draft.granularity = shown.granularity;
  draft.spec.group_size = shown.group_size;
  draft.spec.scales_as_factor = std::ranges::any_of(given.tensors, [](const auto& named_tensor) {
    const auto& [name, tensor] = named_tensor;
    return name.starts_with("scale") && tensor.shape.size() == 2 &&
           tensor.strides != std::vector<int64_t>{tensor.shape[1], 1};
  });
}

void fit_scalings(const Descriptions& given, const std::string& w, bool quantizes_x, Draft& draft) {
  using enum Granularity;
  draft.spec.weight_format = given.format(w);
  const Granularity of_w =
      shown_scaling(given, w, w + "_scale",
                    draft.weight_granularity ? draft.weight_granularity : draft.granularity,
                    {{mx}, {mx_block}, {tensor}, {row}, {block}, {group}})
          .granularity;
  draft.weight_granularity = of_w;
  const bool has_one_scale = given.has("x_scale") && given["x_scale"].is_one_value();
  draft.granularity = !pairs_freely(of_w) ? of_w : has_one_scale ? tensor : row;
  if (quantizes_x && given.is_input("x_scale")) draft.spec.scale_source = ScaleSource::calibrated;
}

}  // namespace fp8bench
