// The ways in which a file's scales can go with their FP8 values: as documented, or as engines hold them.
#pragma once

#include <string>
#include <vector>

#include "dump/claims.hpp"
#include "reference/backend.hpp"
#include "tensors/tensor.hpp"

namespace fp8bench {

// An FP8 tensor and its scales, read in one way. The views may be strided.
struct StoredOperand {
  ScaledMatrix matrix;
  std::vector<std::string> transposed;  // the names of the tensors that are read so
  std::vector<std::string> notes;       // on what is not read as documented
  Memory unpacked;                      // scales that are no view of the file
};

// Readings that differ only in their granularity, the likeliest first.
using Granularities = std::vector<StoredOperand>;

struct ScaleOptions {
  std::vector<Granularity> allowed;  // what the operation knows, or the one granularity that is claimed
  bool any_group_size = false;
  bool values_transposed = false;
};

// The first is the one to take. A second has the scales in the other order, where their shape allows both.
// Throws InputError where nothing fits.
std::vector<Granularities> read_scales(const Tensor& values, const Tensor& scales,
                                       const ScaleOptions& options, const Claims& claims);

}  // namespace fp8bench
