// What the shape of a tensor of scales says of the matrix that it belongs to. Dumps and checkpoints both ask
// here.
#pragma once

#include <array>
#include <vector>

#include "formats/tensors/tensor.hpp"
#include "kernels/operand.hpp"

namespace fp8bench {

// Those that files are known to hold, the likeliest first.
inline constexpr std::array kUsualScalings{kPerTensor, kPerRow,        kPerColumn,  kPerGroup,
                                           kPerBlock,  Scaling{1, 64}, kPerMxGroup, kPerMxBlock};

// fp32, fp16, bf16 or E8M0.
bool holds_scales(const Tensor& tensor);

// From the best to none.
enum class Fit : std::uint8_t {
  as_it_stands,
  reshaped,  // it has the grid's values in their order, but dimensions of 1 elsewhere, as [1, N] has for rows
  padded,
  none,
};

struct StoredShape {
  std::vector<int64_t> sizes;
  bool transposed = false;  // its rows follow the columns of the matrix
  int packed = 1;           // scales along a row of the matrix that one element holds
};

// Scales are matched by their whole shape, since one count fits several scalings: N does both rows and blocks
// at K = 16384. Small matrices fit several even so.
Fit fit_of(const StoredShape& scales, const Scaling& scaling, Extent matrix);

}  // namespace fp8bench
