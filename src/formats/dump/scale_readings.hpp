// The ways in which a file's scales can go with their FP8 values: as documented, or as engines hold them.
#pragma once

#include <string>
#include <vector>

#include "formats/tensors/tensor.hpp"
#include "numerics/judge/claim.hpp"

namespace fp8bench {

// An FP8 tensor and its scales, read in one way.
struct StoredOperand {
  Operand operand;
  const void* values = nullptr;
  const void* scales = nullptr;
  Memory unpacked;                      // scales that are no view of the file
  std::vector<std::string> transposed;  // the names of the tensors that are read so
  std::vector<std::string> notes;       // on what is not read as documented

  [[nodiscard]] ScaledMatrix view() const { return scaled_view_of(operand, values, scales); }
};

// Readings that differ only in their scaling, the likeliest first.
using ScaleReadings = std::vector<StoredOperand>;

struct ScaleOptions {
  std::vector<Granularity> allowed;  // what the operation knows, or the one granularity that is claimed
  bool any_group_size = false;
  bool down_columns = false;  // groups may also run down the columns
  bool values_transposed = false;
  // Set to "expert" or "batch" where those are the first dimension of both tensors. A lone scale serves them
  // all.
  std::string leading;
};

// The first is the one to take. Any others have the scales transposed or in the other layout, where their
// shape allows that too.
// The tensors lie in the memory of `home`. Throws InputError where nothing fits.
std::vector<ScaleReadings> read_scales(Backend& home, const Tensor& values, const Tensor& scales,
                                       const ScaleOptions& options, const Claim& claim);

}  // namespace fp8bench
