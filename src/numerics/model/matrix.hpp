// Views of matrices in a backend's memory. They own nothing.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "kernels/problems.hpp"
#include "numerics/model/numbers.hpp"

namespace fp8bench {

// The host looks bytes up, which is several times quicker than decoding them.
inline const std::array<std::array<float, 256>, 4> kByteValues = [] {
  std::array<std::array<float, 256>, 4> values{};
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto type = static_cast<Element>(static_cast<std::size_t>(Element::e4m3) + index);
    for (std::uint32_t code = 0; code < 256; ++code) values[index][code] = decode(type, code);
  }
  return values;
}();

inline const float* byte_values(Element type) {
  static_assert(static_cast<int>(Element::e8m0) - static_cast<int>(Element::e4m3) == 3);
  return kByteValues[static_cast<std::size_t>(type) - static_cast<std::size_t>(Element::e4m3)].data();
}

// Strides count elements. On the host, `data` needs no alignment.
struct Matrix {
  const void* data = nullptr;
  Element type = Element::fp32;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
  // MXFP8's scales may lie in tiles of 128 x 4. `data` is then where a band of tiles begins, whose row
  // `tiled_top` is the matrix's first.
  bool tiled = false;
  int tiled_top = 0;

  [[nodiscard]] constexpr Extent extent() const { return {rows, columns}; }
  [[nodiscard]] constexpr int64_t size() const { return rows * columns; }

  [[nodiscard]] constexpr int64_t index_of(int64_t row, int64_t column) const {
    if (!tiled) [[likely]]
      return row * row_stride + column * column_stride;
    row += tiled_top;
    const int64_t tile = row / kScaleTileRows * (row_stride / kScaleTileColumns) + column / kScaleTileColumns;
    return tile * 512 + row % 32 * 16 + row % kScaleTileRows / 32 * 4 + column % kScaleTileColumns;
  }

  [[nodiscard]] FP8BENCH_HOST_DEVICE std::uint32_t code(int64_t row, int64_t column) const {
    const int64_t index = index_of(row, column);
    if (bytes_of(type) == 1) return read<std::uint8_t>(index);
    return bytes_of(type) == 4 ? read<std::uint32_t>(index) : read<std::uint16_t>(index);
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE float at(int64_t row, int64_t column) const {
#ifndef __CUDA_ARCH__
    if (bytes_of(type) == 1) return byte_values(type)[code(row, column)];
#endif
    return decode(type, code(row, column));
  }

  // Calls visit(index, value) for `count` values of a row, from a column on. It is for the host.
  template <class Visit>
  void for_values(int64_t row, int64_t column, int count, const Visit& visit) const {
    if (bytes_of(type) == 1 && column_stride == 1 && !tiled) {
      const auto* codes = static_cast<const std::uint8_t*>(data) + row * row_stride + column;
      const float* table = byte_values(type);
      for (int index = 0; index < count; ++index) visit(index, table[codes[index]]);
    } else if (type == Element::bf16 && column_stride == 1) {
      for (int index = 0; index < count; ++index)
        visit(index, decode(Element::bf16, read<std::uint16_t>(row * row_stride + column + index)));
    } else {
      for (int index = 0; index < count; ++index) visit(index, at(row, column + index));
    }
  }

  // These two are only for views of writable, aligned memory.
  FP8BENCH_HOST_DEVICE void set_code(int64_t row, int64_t column, std::uint32_t bits) const {
    const int64_t index = index_of(row, column);
    if (bytes_of(type) == 1) return write<std::uint8_t>(index, bits);
    return bytes_of(type) == 4 ? write<std::uint32_t>(index, bits) : write<std::uint16_t>(index, bits);
  }
  FP8BENCH_HOST_DEVICE void set(int64_t row, int64_t column, float value) const {
    set_code(row, column, encode(type, value));
  }

 private:
  template <class Word>
  [[nodiscard]] FP8BENCH_HOST_DEVICE Word read(int64_t index) const {
#ifdef __CUDA_ARCH__
    return static_cast<const Word*>(data)[index];
#else
    Word word = 0;
    memcpy(&word, static_cast<const char*>(data) + index * static_cast<int64_t>(sizeof word), sizeof word);
    return word;
#endif
  }
  template <class Word>
  FP8BENCH_HOST_DEVICE void write(int64_t index, std::uint32_t bits) const {
    static_cast<Word*>(const_cast<void*>(data))[index] = static_cast<Word>(bits);
  }
};

constexpr Matrix dense_matrix(const void* data, Element type, int64_t rows, int64_t columns) {
  return {data, type, rows, columns, columns, 1};
}

// A grid of scales, or of the magnitudes that they come from, indexed by element. Without data it is all
// ones.
struct ScaleGrid {
  Matrix grid;
  Scaling scaling;

  [[nodiscard]] FP8BENCH_HOST_DEVICE float at(int64_t row, int64_t column) const {
    return grid.data == nullptr ? 1 : grid.at(row >> scaling.row_shift(), column >> scaling.column_shift());
  }
};

// FP8 values with their grid of scales. Wide values go with no scales.
struct ScaledMatrix {
  Matrix values;
  Matrix scales;
  Scaling scaling;

  [[nodiscard]] FP8BENCH_HOST_DEVICE float scale_at(int64_t row, int64_t column) const {
    return ScaleGrid{scales, scaling}.at(row, column);
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE double exact(int64_t row, int64_t column) const {
    return static_cast<double>(values.at(row, column)) * scale_at(row, column);
  }
  [[nodiscard]] FP8BENCH_HOST_DEVICE float dequantized(int64_t row, int64_t column) const {
    return values.at(row, column) * scale_at(row, column);
  }
};

// One batch of the values that an operand describes.
inline Matrix view_of(const Operand& operand, const void* data, int64_t batch = 0) {
  const int64_t offset = data == nullptr ? 0 : batch * operand.strides.batch * bytes_of(operand.type);
  return {static_cast<const char*>(data) + offset,
          operand.type,
          operand.rows,
          operand.columns,
          operand.strides.row,
          operand.strides.column};
}

// `stored` is the tensor of scales as it lies, which with tiles includes their padding.
inline ScaledMatrix with_scales(const Matrix& values, const Operand& stored, const void* scales,
                                int64_t batch) {
  Matrix grid = view_of(stored, scales, batch);
  if (stored.has_tiled_scales()) {
    grid.rows = values.rows;
    grid.columns = stored.scaling.grid(values.extent()).columns;
    grid.tiled = true;
  }
  return {values, grid, stored.scaling};
}

inline ScaledMatrix scaled_view_of(const Operand& operand, const void* data, const void* scales,
                                   int64_t batch = 0) {
  return with_scales(view_of(operand, data, batch), operand.scales(), scales, batch);
}

// The reverse.
constexpr Operand operand_of(const Matrix& matrix) {
  return {matrix.type, matrix.rows, matrix.columns, {matrix.row_stride, matrix.column_stride}};
}

}  // namespace fp8bench
