// A typed view of row-major bytes, as a safetensors file holds them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/formats.hpp"

namespace fp8bench {

struct Tensor {
  std::string name;
  std::string dtype;  // as the file spells it: "BF16", "F8_E4M3", "I64"
  std::vector<int64_t> shape;
  std::span<const std::uint8_t> bytes;  // at any alignment

  [[nodiscard]] int64_t elements() const { return rows() * columns(); }
  // As a matrix: the last dimension, and the product of the others.
  [[nodiscard]] int64_t rows() const;
  [[nodiscard]] int64_t columns() const { return shape.empty() ? 1 : shape.back(); }

  [[nodiscard]] std::optional<WideType> wide_type() const;
  [[nodiscard]] std::optional<Fp8Format> fp8_format() const;
  // Such as "'x' (BF16 [16, 64])", safe to print.
  [[nodiscard]] std::string describe() const;
};

inline constexpr std::string_view kE8m0Dtype = "F8_E8M0";

std::string dtype_name(WideType type);
std::string dtype_name(Fp8Format format);

// Text from a file, for a message: in quotes, cut short if long, and with control characters escaped.
std::string quoted_text(std::string_view text);

}  // namespace fp8bench
