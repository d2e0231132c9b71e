#include "config/spelling.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text/text.hpp"

namespace fp8bench::config {
namespace {

// Another name, folded and without the affixes that stem() removes, and the canonical one.
constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"bfloat16", "bf16"},
    {"float16", "fp16"},
    {"half", "fp16"},
    {"f16", "fp16"},
    {"float32", "fp32"},
    {"float", "fp32"},
    {"f32", "fp32"},
    {"fp8", "e4m3"},
    {"float8", "e4m3"},
    {"e4m3fn", "e4m3"},
    {"e8m0", "ue8m0"},
    {"e8m0fnu", "ue8m0"},
    {"token", "row"},
    {"channel", "row"},
    {"col", "column"},
    {"tokengroup", "group"},
    {"mxfp8", "mx"},
    {"swizzled", "tiled"},
    {"matmul", "gemm"},
    {"quant", "quantize"},
    {"quantise", "quantize"},
    {"dequant", "dequantize"},
    {"dequantise", "dequantize"},
    {"trtllm", "tensorrt-llm"},
    {"gaussian", "normal"},
    {"randn", "normal"},
    {"swish", "silu"},
    {"gelupytorchtanh", "gelu-tanh"},
    {"gelupythontanh", "gelu-tanh"},
    {"gelunew", "gelu-tanh"},
    {"gelufast", "gelu-tanh"},
    {"geluaccurate", "gelu-tanh"},
    {"gelupython", "gelu"},
    {"relusquared", "relu2"},
    {"squaredrelu", "relu2"},
    {"swigluoai", "gpt-oss"},
    {"rmsnorm", "rms"},
    {"scalegranularity", "granularity"},
});

// Leaves "row" of "per_row" and "rowwise", and "e5m2" of "torch.float8_e5m2".
std::string stem(std::string_view text) {
  std::string word = folded(text);
  for (const std::string_view prefix : {"torch.", "per", "float8", "fp8", "f8"}) {
    if (word.size() > prefix.size() && word.starts_with(prefix)) word.erase(0, prefix.size());
  }
  if (word.ends_with("wise")) word.resize(word.size() - 4);
  return word;
}

std::optional<std::size_t> index_of(std::string_view name, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string folded(std::string_view text) {
  std::string word;
  for (const char letter : trimmed(text)) {
    if (letter == '-' || letter == '_' || letter == ' ') continue;
    word += letter;
  }
  return lower_case(word);
}

std::optional<std::size_t> find_name(std::string_view text, const std::vector<std::string>& names) {
  if (const auto exact = index_of(text, names)) return exact;
  const std::string word = stem(text);
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (stem(names[index]) == word) return index;
  }
  for (const auto& [other, canonical] : kOtherNames) {
    if (other == word) return index_of(canonical, names);
  }
  return std::nullopt;
}

std::string suggestion(std::string_view text, const std::vector<std::string>& names) {
  std::vector<std::string> stems(names.size());
  std::transform(names.begin(), names.end(), stems.begin(), stem);
  for (const auto& [other, canonical] : kOtherNames) {
    if (index_of(canonical, names)) stems.emplace_back(other);
  }
  const std::optional<std::string> likely = likely_choice(stem(text), stems);
  return did_you_mean(likely ? std::optional(names[find_name(*likely, names).value_or(0)]) : std::nullopt);
}

bool means_per_channel(std::string_view text) { return stem(text) == "channel"; }

bool means_any_fp8(std::string_view text) { return stem(text) == "fp8" || stem(text) == "float8"; }

}  // namespace fp8bench::config
