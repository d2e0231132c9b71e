// The canonical name of each enumerator, as configs, ids and reports spell it.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "base/core/case.hpp"
#include "base/core/verdict.hpp"
#include "kernels/arithmetic.hpp"

namespace fp8bench {

template <class Enum>
struct Named {
  Enum value;
  const char* name;
};

template <class Enum, std::size_t kCount>
constexpr auto named(const Named<Enum> (&names)[kCount]) {
  return std::to_array(names);
}

// names_of(E{}) lists every value of an enum with its name, in the order in which users see them.
constexpr auto names_of(WideType /*tag*/) {
  using enum WideType;
  return named<WideType>({{bf16, "bf16"}, {fp16, "fp16"}, {fp32, "fp32"}});
}
constexpr auto names_of(Fp8Format /*tag*/) {
  using enum Fp8Format;
  return named<Fp8Format>({{e4m3, "e4m3"}, {e5m2, "e5m2"}, {e4m3fnuz, "e4m3fnuz"}});
}
constexpr auto names_of(Element /*tag*/) {
  using enum Element;
  return named<Element>({{bf16, "bf16"},
                         {fp16, "fp16"},
                         {fp32, "fp32"},
                         {int32, "int32"},
                         {e4m3, "e4m3"},
                         {e5m2, "e5m2"},
                         {e4m3fnuz, "e4m3fnuz"},
                         {e8m0, "e8m0"}});
}
constexpr auto names_of(Granularity /*tag*/) {
  using enum Granularity;
  return named<Granularity>({{tensor, "tensor"},
                             {row, "row"},
                             {column, "column"},
                             {group, "group"},
                             {block, "block"},
                             {mx, "mx"},
                             {mx_block, "mx-block"}});
}
constexpr auto names_of(ScaleFormat /*tag*/) {
  using enum ScaleFormat;
  return named<ScaleFormat>({{fp32, "fp32"}, {ue8m0, "ue8m0"}});
}
constexpr auto names_of(ScaleLayout /*tag*/) {
  using enum ScaleLayout;
  return named<ScaleLayout>({{plain, "plain"}, {tiled, "tiled"}});
}

constexpr auto names_of(Instruction /*tag*/) {
  using enum Instruction;
  return named<Instruction>({{native, "native"}, {warp_fp8, "mma"}, {warp_fp16, "mma-fp16"}, {bf16, "bf16"}});
}

constexpr auto names_of(Recipe /*tag*/) {
  using enum Recipe;
  return named<Recipe>({{standard, "default"},
                        {tensorrt_llm, "tensorrt-llm"},
                        {sglang, "sglang"},
                        {vllm, "vllm"},
                        {lmdeploy, "lmdeploy"},
                        {deepgemm, "deepgemm"},
                        {ocp, "ocp"},
                        {torchao, "torchao"},
                        {torchao_ceil, "torchao-ceil"},
                        {torchao_even, "torchao-even"},
                        {compressed_tensors, "compressed-tensors"}});
}
constexpr auto names_of(Accumulate /*tag*/) {
  using enum Accumulate;
  return named<Accumulate>({{precise, "precise"}, {fast, "fast"}});
}
constexpr auto names_of(Data /*tag*/) {
  using enum Data;
  return named<Data>({{normal, "normal"},
                      {uniform, "uniform"},
                      {integers, "integers"},
                      {outliers, "outliers"},
                      {representable, "representable"},
                      {zeros, "zeros"},
                      {ones, "ones"},
                      {hazards, "hazards"}});
}
constexpr auto names_of(Routing /*tag*/) {
  using enum Routing;
  return named<Routing>({{uniform, "uniform"}, {balanced, "balanced"}, {skewed, "skewed"}});
}
constexpr auto names_of(ExpertLayout /*tag*/) {
  using enum ExpertLayout;
  return named<ExpertLayout>({{packed, "packed"}, {aligned, "aligned"}, {masked, "masked"}});
}
constexpr auto names_of(Rounding /*tag*/) {
  using enum Rounding;
  return named<Rounding>({{none, "none"}, {result, "result"}, {each, "each"}});
}
constexpr auto names_of(GateLayout /*tag*/) {
  using enum GateLayout;
  return named<GateLayout>(
      {{gate_first, "gate_first"}, {up_first, "up_first"}, {interleaved, "interleaved"}});
}
constexpr auto names_of(Activation /*tag*/) {
  using enum Activation;
  return named<Activation>(
      {{silu, "silu"}, {gpt_oss, "gpt-oss"}, {gelu, "gelu"}, {gelu_tanh, "gelu-tanh"}, {relu2, "relu2"}});
}
constexpr auto names_of(Transpose /*tag*/) {
  using enum Transpose;
  return named<Transpose>({{none, "none"}, {only, "only"}, {both, "both"}});
}
constexpr auto names_of(Norm /*tag*/) {
  using enum Norm;
  return named<Norm>({{rms, "rms"}, {gemma, "gemma"}});
}
constexpr auto names_of(RouterWeight /*tag*/) {
  using enum RouterWeight;
  return named<RouterWeight>({{output, "output"}, {input, "input"}});
}
constexpr auto names_of(WeightOrder /*tag*/) {
  using enum WeightOrder;
  return named<WeightOrder>({{automatic, "auto"}, {nk, "nk"}, {kn, "kn"}});
}
constexpr auto names_of(Against /*tag*/) {
  using enum Against;
  return named<Against>({{dequantized, "dequantized"}, {input, "input"}, {cublaslt, "cublaslt"}});
}
constexpr auto names_of(CacheState /*tag*/) {
  using enum CacheState;
  return named<CacheState>({{cold, "cold"}, {warm, "warm"}});
}
constexpr auto names_of(TimingMode /*tag*/) {
  using enum TimingMode;
  return named<TimingMode>({{interleaved, "interleaved"}, {sustained, "sustained"}});
}
constexpr auto names_of(Status /*tag*/) {
  using enum Status;
  return named<Status>({{pass, "pass"}, {fail, "fail"}, {skip, "skip"}, {error, "error"}});
}
constexpr auto names_of(Match /*tag*/) {
  using enum Match;
  return named<Match>({{exact, "exact"}, {rounding, "rounding"}, {bounded, "bounded"}, {none, "none"}});
}

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  for (const Named<Enum>& each : names_of(Enum{})) {
    if (each.value == value) return each.name;
  }
  throw std::logic_error("names_of() lacks a value");
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (const Named<Enum>& each : names_of(Enum{})) {
    if (each.name == name) return each.value;
  }
  return std::nullopt;
}

}  // namespace fp8bench
