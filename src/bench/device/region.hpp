#pragma once

#include <cstdint>

namespace fp8bench {

// Rows of bytes in a block of memory.
struct Region {
  int64_t offset = 0;
  int64_t rows = 0;
  int64_t row_bytes = 0;
  int64_t stride_bytes = 0;

  [[nodiscard]] int64_t bytes() const { return rows * stride_bytes; }

  friend bool operator==(const Region&, const Region&) = default;
};

}  // namespace fp8bench
