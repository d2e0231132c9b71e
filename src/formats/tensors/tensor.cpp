#include "formats/tensors/tensor.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "base/core/names.hpp"

namespace fp8bench {
namespace {

template <class Enum>
std::optional<Enum> find_dtype(std::string_view dtype) {
  for (const Named<Enum>& each : names_of(Enum{})) {
    if (dtype_name(each.value) == dtype) return each.value;
  }
  return std::nullopt;
}

std::string shortened(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  std::string result;
  for (const char letter : text.substr(0, kLongest)) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code >= 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return text.size() > kLongest ? result + "..." : result;
}

}  // namespace

int64_t Tensor::rows() const {
  if (shape.empty()) return 1;
  return std::accumulate(shape.begin(), shape.end() - 1, int64_t{1}, std::multiplies<>());
}

std::optional<WideType> Tensor::wide_type() const { return find_dtype<WideType>(dtype); }
std::optional<Fp8Format> Tensor::fp8_format() const { return find_dtype<Fp8Format>(dtype); }

std::string Tensor::describe() const {
  std::string dimensions;
  for (const int64_t size : shape) dimensions += fmt::format("{}{}", dimensions.empty() ? "" : ", ", size);
  return fmt::format("{} ({} [{}])", quoted_text(name), shortened(dtype), dimensions);
}

std::string dtype_name(WideType type) {
  return type == WideType::bf16 ? "BF16" : type == WideType::fp16 ? "F16" : "F32";
}

std::string dtype_name(Fp8Format format) {
  return format == Fp8Format::e4m3 ? "F8_E4M3" : format == Fp8Format::e5m2 ? "F8_E5M2" : "F8_E4M3FNUZ";
}

std::string quoted_text(std::string_view text) { return fmt::format("'{}'", shortened(text)); }

}  // namespace fp8bench
