// Where a case's tensors lie in one block of GPU memory. Nothing here needs a GPU.
//
//   [inputs | results] x copies | originals
//
// Timed launches rotate through the copies. Guard bytes surround every tensor.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "bench/device/region.hpp"
#include "ops/tensors.hpp"

namespace fp8bench {

// A byte, counted from the start of a tensor that it lies in or near.
struct Spot {
  std::string tensor;
  int64_t offset = 0;
};

struct Layout {
  std::vector<TensorSpec> tensors;
  std::map<std::string, Region> regions;  // by name, in the first copy
  int copies = 1;
  int64_t input_bytes = 0;  // of one copy; its results follow
  int64_t copy_bytes = 0;
  int64_t originals_bytes = 0;
  // The other sizes mean nothing for a case that is too large for 64-bit addresses, but this one holds.
  double total_bytes = 0;

  // In a block that starts at `memory`. Every copy has the same originals.
  [[nodiscard]] Tensors views(const std::uint8_t* memory, int copy) const;
  // For a byte of the block that lies among a copy's inputs, or among the originals.
  [[nodiscard]] Spot input_at(int64_t offset) const;
};

Layout plan_layout(const std::vector<TensorSpec>& tensors, int copies);

// Bytes among a copy's results that no kernel may write.
struct Fence {
  std::string place;  // such as "after the output"
  std::string tensor;
  Region region;
};

// Together with the results they cover that area exactly. A kernel that pads its problem writes `extra_rows`
// of the tensors named there.
std::vector<Fence> result_fences(const Layout& layout, const std::map<std::string, int64_t>& extra_rows);

}  // namespace fp8bench
