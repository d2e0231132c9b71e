// The burn's own kernels: one makes its inputs, and one compares its output after every pass.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "commands/bringup/burn_plan.hpp"
#include "numerics/model/matrix.hpp"

namespace fp8bench::bringup {

// Applies burn_input() to every element of `normal`, on the default stream.
void make_burn_inputs(BurnKind kind, const Matrix& normal, std::uint8_t* fp8);

struct FirstMismatch {
  unsigned taken;
  int seed;
  int row;
  int column;
  int slot;
  std::uint32_t expected_bits;
  std::uint32_t found_bits;
};

// The device's side of a Tally. `tile_sm` starts with all bits set, and the rest at zero.
struct DeviceTally {
  int slots;
  std::uint16_t* tile_sm;
  std::uint32_t* computed;
  std::uint32_t* wrong;
  FirstMismatch* first_of_tile;
  unsigned long long* mismatches;
};

// Compares every bit of `out` with `expected`, and counts each tile for the SM that `tally.tile_sm` names.
void enqueue_comparison(const BurnPlan& plan, const void* out, const void* expected, int seed,
                        const DeviceTally& tally, cudaStream_t stream);

}  // namespace fp8bench::bringup
