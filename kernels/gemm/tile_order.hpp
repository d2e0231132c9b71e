// The order in which output tiles are visited. One source for host and device.
#pragma once

#include "kernels/formats.hpp"

namespace fp8bench {

struct TileIndex {
  int row = 0;
  int column = 0;
};

// Divides numbers under 2^31 by a multiplication, since a GPU's division would hold up the start of each
// tile.
class Divisor {
 public:
  constexpr explicit Divisor(int value = 1) : value_(value) {
    while ((int64_t{1} << (shift_ - 31)) < value) ++shift_;
    factor_ = static_cast<std::uint32_t>(ceil_div(std::uint64_t{1} << shift_, value));
  }

  [[nodiscard]] constexpr int value() const { return value_; }
  [[nodiscard]] constexpr int divide(int number) const {
    return static_cast<int>(std::uint64_t{factor_} * static_cast<std::uint32_t>(number) >> shift_);
  }

 private:
  int value_;
  int shift_ = 31;
  std::uint32_t factor_ = 0;
};

// Tiles are taken in bands of rows, column by column, so that those in work at one time share their operands
// in L2. Every second band runs backwards, and so starts on the weights that the last one ended on.
class TileOrder {
 public:
  constexpr TileOrder() = default;
  // `band_rows` is at most `rows`.
  constexpr TileOrder(int rows, int columns, int band_rows)
      : count_(rows * columns),
        columns_(columns),
        whole_bands_(rows / band_rows),
        band_tiles_(band_rows * columns),
        height_(band_rows),
        last_height_(rows % band_rows == 0 ? band_rows : rows % band_rows) {}

  [[nodiscard]] constexpr int count() const { return count_; }
  [[nodiscard]] constexpr int band_rows() const { return height_.value(); }

  [[nodiscard]] constexpr TileIndex at(int position) const {
    const int band = band_tiles_.divide(position);
    const int within = position - band * band_tiles_.value();
    const Divisor height = band < whole_bands_ ? height_ : last_height_;
    const int column = height.divide(within);
    return {band * height_.value() + within - column * height.value(),
            band % 2 == 0 ? column : columns_ - 1 - column};
  }

 private:
  int count_ = 0;
  int columns_ = 0;
  int whole_bands_ = 0;
  Divisor band_tiles_;
  Divisor height_;
  Divisor last_height_;
};

}  // namespace fp8bench
