// The canonical name of each enumerator, as configs, ids and reports spell it.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "core/case.hpp"
#include "core/verdict.hpp"

namespace fp8bench {

// names_of(E{}) lists an enum's names in the order of its values.
constexpr auto names_of(WideType /*tag*/) { return std::array{"bf16", "fp16", "fp32"}; }
constexpr auto names_of(Fp8Format /*tag*/) { return std::array{"e4m3", "e5m2", "e4m3fnuz"}; }
constexpr auto names_of(Granularity /*tag*/) {
  return std::array{"tensor", "row", "column", "group", "block"};
}
constexpr auto names_of(ScaleFormat /*tag*/) { return std::array{"fp32", "ue8m0"}; }
constexpr auto names_of(Recipe /*tag*/) {
  return std::array{"default", "tensorrt-llm", "sglang", "vllm", "lmdeploy", "deepgemm"};
}
constexpr auto names_of(Accumulate /*tag*/) { return std::array{"precise", "fast"}; }
constexpr auto names_of(Op /*tag*/) { return std::array{"gemm", "linear", "quantize", "dequantize"}; }
constexpr auto names_of(Data /*tag*/) {
  return std::array{"normal", "uniform", "integers", "outliers", "representable", "zeros", "ones", "hazards"};
}
constexpr auto names_of(Against /*tag*/) { return std::array{"dequantized", "input", "cublaslt"}; }
constexpr auto names_of(CacheState /*tag*/) { return std::array{"cold", "warm"}; }
constexpr auto names_of(TimingMode /*tag*/) { return std::array{"interleaved", "sustained"}; }
constexpr auto names_of(Status /*tag*/) { return std::array{"pass", "fail", "skip", "error"}; }
constexpr auto names_of(Match /*tag*/) { return std::array{"exact", "rounding", "bounded", "none"}; }

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(Enum{})[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  constexpr auto kNames = names_of(Enum{});
  for (std::size_t index = 0; index < kNames.size(); ++index) {
    if (name == kNames[index]) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace fp8bench
